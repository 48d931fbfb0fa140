"""What a newcomer types first."""

import pytest

from harness import run


@pytest.mark.parametrize("command", ["sample", "summary"])
def test_every_way_to_ask_for_help(command):
    expected = run(command, "--help").stdout
    assert expected.startswith(f"Usage: sgmc {command} ")
    assert run("help", command).stdout == run(command, "-h").stdout == expected


def test_report_points_to_the_program_that_makes_it():
    assert "sgmc-report" in run("report", "run.h5", code=64).stderr


def test_a_missing_output_folder_is_refused_before_the_data_are_read():
    words = ("sample", "absent.csv", "--model", "linear", "--target", "y", "-o", "absent/run.h5")
    assert "cannot write absent/run.h5" in run(*words, code=74).stderr
