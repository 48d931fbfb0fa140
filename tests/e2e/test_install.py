"""What `cmake --install` gives, used from another folder. tests/bench/installation.py does more."""

import re
import shutil
from pathlib import Path

import pytest

from harness import BINARY, ROOT, run, write_table
from installed import check_plugin, shell

pytestmark = pytest.mark.slow  # a sanitized library does not link into a plain program

PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(user C)
find_package(sgmc 0.1 REQUIRED)
add_executable(shared main.c)
target_link_libraries(shared sgmc::sgmc)
add_executable(static main.c)
target_link_libraries(static sgmc::static)
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place, and then moved."""
    folder = tmp_path_factory.mktemp("installed")
    shell('cmake --install "$BUILD" --prefix "$INTO"', BUILD=BINARY.parent, INTO=folder / "first")
    return (folder / "first").rename(folder / "moved")


def commands():
    return re.findall(r"^  ([a-z]\S*)", run("--help").stdout, re.MULTILINE)


def options_of(command):
    found = re.findall(r"^  (?:-., |    )(--[\w-]+)", run(command, "--help").stdout, re.MULTILINE)
    return set(found) - {"--usage"}


def test_programs_link_through_cmake_and_pkg_config(prefix):
    shutil.copy(ROOT / "tests/e2e/sample_from_c.c", "main.c")
    Path("CMakeLists.txt").write_text(PROJECT)
    write_table("data.csv", {"x": [1, 2, 3, 4, 5, 6], "y": [1.1, 2.3, 2.8, 4.4, 4.9, 6.2]})
    shell(
        """cmake -S . -B . -DCMAKE_PREFIX_PATH="$PREFIX" && cmake --build .
        cc main.c $(pkg-config --cflags --libs sgmc) -o plain
        static=$(pkg-config --cflags --libs --static sgmc)
        cc main.c ${static/ -lsgmc/ -l:libsgmc.a} -o whole""",
        prefix,
    )
    for program, shared in [("shared", True), ("static", False), ("plain", True), ("whole", False)]:
        assert "50 of 50 draws" in shell(f"./{program}")
        assert (f"libsgmc.so.0 => {prefix}" in shell(f"ldd {program}")) == shared


def test_the_shared_library_exports_the_public_functions_alone(prefix):
    headers = "".join(header.read_text() for header in prefix.glob("include/sgmc/*.h"))
    declared = set(re.findall(r"^(?!static|typedef)\w[\w *]*\b(sgmc_\w+)\(", headers, re.MULTILINE))
    symbols = shell('nm --dynamic --defined-only "$PREFIX"/lib*/libsgmc.so', prefix)
    assert {line.split()[2] for line in symbols.splitlines() if " T " in line} == declared


def test_a_plugin_builds_with_one_line(prefix):
    check_plugin(prefix)


def test_the_manual_page_has_every_option(prefix):
    page = (prefix / "share/man/man1/sgmc.1").read_text().replace("\\-", "-")
    sections = {text.split("\n")[0].lower(): text for text in page.split("\n.SH ")}
    for command in commands():
        listed = re.findall(r"^\.B \\&(?:-., )?(--[\w-]+)", sections[command], re.MULTILINE)
        assert set(listed) | {"--help"} == options_of(command)


def test_completion_offers_commands_options_and_values(prefix):
    def offers(*words):
        script = f"""source "$PREFIX/share/bash-completion/completions/sgmc"
            COMP_WORDS=(sgmc {" ".join(map(repr, words))}) COMP_CWORD={len(words)}
            _sgmc sgmc "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
            echo "${{COMPREPLY[@]}}" """
        return set(shell(script, prefix).split())

    assert offers("") == {"--help", *commands()}
    for command in commands():
        assert offers(command, "--") == options_of(command)
    assert offers("sample", "--model", "l") == {"linear", "logistic"}
    assert offers("sample", "--sampler", "=", "sgl") == {"sgld"}
    assert offers("sample", "--activation", "") == {"relu", "tanh", "silu"}
    assert offers("sample", "--seed", "1", "") == set()  # bash then offers file names
