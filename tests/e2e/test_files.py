"""Tables as R, pandas, spreadsheets and instruments write them.

Each gives the results of its clean copy, or exit status 65 with the place and the way out.
"""

import csv
import gzip
import io
import os
import re
import threading
import unicodedata
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from harness import run, sample, write_hdf5

SHORT = ("--chains", 1, "--draws", 5, "--seed", 1)
LINEAR = ("--model", "linear", "--target", "y", *SHORT)
NAMES = ["dose", "größe", "smoker", "site", "y"]
DOSE, SIZE, SMOKER, SITE, Y = range(5)


def make_rows():
    rng = np.random.default_rng(0)
    sites = ["north", "south", "zürich"]
    return [
        [
            f"{rng.normal():.4f}",
            f"{rng.uniform(1000, 9000):.2f}",
            str(rng.choice(["TRUE", "FALSE"])),
            sites[row % 3],
            f"{rng.normal():.4f}",
        ]
        for row in range(24)
    ]


ROWS = make_rows()


def text(rows=ROWS, names=NAMES, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in [names, *rows])


def changed(columns, change, only=None):
    """ROWS with `change` applied to the cells of some columns, in all rows or `only` one."""
    return [
        [change(c) if j in columns and only in (None, i) else c for j, c in enumerate(row)]
        for i, row in enumerate(ROWS)
    ]


def with_cell(column, cell):
    """The clean table with another cell on line 7."""
    return text(changed([column], lambda _: cell, only=5))


def with_line(line):
    """The clean table with one more line, the fourth."""
    lines = text().splitlines(keepends=True)
    return "".join([*lines[:3], line + "\n", *lines[3:]])


def quoted(cells):
    return [f'"{cell}"' for cell in cells]


def as_r_writes(separator, corner):
    rows = [[f'"{i + 1}"', *r[:SITE], f'"{r[SITE]}"', r[Y]] for i, r in enumerate(ROWS)]
    return text(rows, quoted(corner + NAMES), separator)


def fortran(cell):
    return f"{float(cell):.9E}".replace("E", "D")


def answer(cell, spellings):
    return spellings[cell == "TRUE"]


NUMBERS = [DOSE, SIZE, Y]
CLEAN = text()
SAME = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": text(end="\r\n"),
    "no last line break": CLEAN.rstrip(),
    "blank lines": "\n" + with_line(" ") + "\n\n",
    "comments": "# by hand, 2 May\n" + with_line('# re-zeroed, "twice') + "# end\n",
    "title": "Trial 7, second series\n\n" + CLEAN,
    "spreadsheet title and margin": "Trial 7,,,,\n,,,,\n" + CLEAN + ",,,,\n,,,,\n",
    "all quoted": text(map(quoted, ROWS), quoted(NAMES)),
    "decimal commas": text(changed(NUMBERS, lambda c: c.replace(".", ",")), separator=";"),
    "quoted decimal commas": text(changed(NUMBERS, lambda c: f'"{c.replace(".", ",")}"')),
    "tabs": text(separator="\t"),
    "blanks and tabs": text(separator="  \t ", end=" \n   "),
    "aligned": text([[cell.rjust(12) for cell in row] for row in ROWS], separator=" "),
    "trailing separators": text(end=",\n"),
    "trailing separators in rows alone": text([[*row, ""] for row in ROWS]),
    "Fortran": text(changed(NUMBERS, fortran), separator="   "),
    "Fortran without a sign": text(changed(NUMBERS, lambda c: c + "d0")),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "one separate accent": with_cell(SITE, "zu\u0308rich"),
    "pandas": pd.read_csv(io.StringIO(CLEAN)).to_csv(),
    "pandas twice": pd.read_csv(io.StringIO(pd.read_csv(io.StringIO(CLEAN)).to_csv())).to_csv(),
    "write.csv": as_r_writes(",", [""]),
    "write.table": as_r_writes(" ", []),
    "write.table with commas": as_r_writes(",", []),
    "truths in any case": text(changed([SMOKER], lambda c: answer(c, ["false", "True"]))),
    "truths as numbers": text(changed([SMOKER], lambda c: answer(c, "01"))),
    "truths among answers": text(changed([SMOKER], lambda c: answer(c, ["false", "Yes"]))),
    "a level in capitals": with_cell(SITE, "ZÜRICH"),
    "a level with spaces": with_cell(SITE, " zürich  "),
    "gzip": gzip.compress(CLEAN.encode()),
}


def workbook():
    memory = io.BytesIO()
    with zipfile.ZipFile(memory, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return memory.getvalue()


REFUSED = {
    "NA": (with_cell(DOSE, "NA"), r"line 7, column 1 \(dose\).*--drop-missing"),
    "empty": (with_cell(SITE, ""), r"line 7, column 4 \(site\).*--drop-missing"),
    "infinite": (with_cell(SIZE, "-Inf"), r"line 7, column 2 \(größe\).*--drop-missing"),
    "a stray word": (with_cell(DOSE, "low"), r"line 7, column 1 \(dose\): 'low'.*correct it"),
    "thousands or decimals": (with_cell(SIZE, '"1,234"'), "line 7, column 2.*thousands"),
    "thousands": (
        text(changed([SIZE], lambda c: f'"{float(c):,}"')),
        "line 2, column 2.*without thousands",
    ),
    "a trailing minus": (
        text(changed([DOSE], lambda c: c.lstrip("-") + "-")),
        "line 2, column 1.*not a plain number",
    ),
    "a level with a full stop": (with_cell(SITE, "north."), "line 7, column 4.*'north.'.*; "),
    "duplicate names": (
        text([[*row, row[DOSE]] for row in ROWS], [*NAMES, "dose"]),
        "line 1, column 6.*duplicate.*rename",
    ),
    "a cut-off row": (CLEAN[:-20], "line 25, column .*cut off"),
    "xlsx": (workbook(), r"\.xlsx.*save it as CSV"),
    "UTF-16": (CLEAN.encode("utf-16"), "UTF-16.*save it as CSV"),
    "UTF-16 without a mark": (CLEAN.encode("utf-16-le"), "UTF-16.*save it as CSV"),
    "Latin-1": (CLEAN.encode("latin-1"), "line 1, column 2.*save the file as UTF-8"),
}


def write(content, path="data.csv"):
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def draws(data, *options, **keywords):
    with h5py.File(sample(data, "run.h5", *options, **keywords)) as file:
        return {name: file["posterior"][name][()].tolist() for name in ("intercept", "coef")}


def refusal(*arguments):
    return run(*arguments, code=65).stderr


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """The clean table's run file, and what predict and evaluate print for that table."""
    folder = tmp_path_factory.mktemp("clean")
    data = write(CLEAN, folder / "data.csv")
    fitted = sample(data, folder / "run.h5", *LINEAR)
    with h5py.File(fitted) as file:
        posterior = {name: file["posterior"][name][()].tolist() for name in ("intercept", "coef")}
    printed = {name: run(name, fitted, data).stdout for name in ("predict", "evaluate")}
    return {"run": fitted, "draws": posterior, **printed}


@pytest.mark.parametrize("name", SAME)
def test_a_spelling_gives_the_results_of_the_clean_table(clean, name):
    data = write(SAME[name])
    assert draws(data, *LINEAR) == clean["draws"]
    for command in ("predict", "evaluate"):
        assert run(command, clean["run"], data).stdout == clean[command]


@pytest.mark.parametrize("name", REFUSED)
def test_a_doubt_is_refused_with_its_place_and_the_way_out(clean, name):
    data, pattern = write(REFUSED[name][0]), "data.csv.*" + REFUSED[name][1]
    assert re.search(pattern, refusal("sample", data, *LINEAR, "-o", "run.h5"))
    assert not Path("run.h5").exists()
    for command in ("predict", "evaluate"):
        assert re.search(pattern, refusal(command, clean["run"], data))


def test_a_fault_in_standard_input_is_placed():
    message = run("sample", "-", *LINEAR, "-o", "r.h5", input=with_cell(Y, "NA"), code=65).stderr
    assert "standard input, line 7, column 5 (y)" in message


def test_quotes_hold_separators_and_line_breaks(clean):
    rows = changed([SITE], lambda c: c.replace("south", '"s, ""2"";\r\nannex"'))
    assert draws(write(text(rows)), *LINEAR) == clean["draws"]
    assert 'coef[site=s, "2";\nannex]' in next(
        csv.reader(io.StringIO(run("export", "run.h5").stdout))
    )
    assert run("predict", "run.h5", "data.csv").stdout == clean["predict"]


@pytest.mark.parametrize("ranks", [None, 3])
def test_standard_input_and_a_named_pipe(clean, ranks):
    assert draws("-", *LINEAR, input=CLEAN, ranks=ranks) == clean["draws"]
    os.mkfifo("pipe")
    threading.Thread(target=write, args=(SAME["gzip"], "pipe"), daemon=True).start()
    assert draws("pipe", *LINEAR, ranks=ranks) == clean["draws"]


@pytest.mark.parametrize("command", ["predict", "evaluate"])
@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
def test_new_data_from_standard_input(clean, command, path):
    assert run(command, clean["run"], path, input=CLEAN).stdout == clean[command]


@pytest.mark.parametrize(
    ("model", "codings"),
    [
        (
            "logistic",
            ["0 1", "-1 1", "1 2", "-1.0 +1.0", "FALSE TRUE", "No Yes", "no YES false Yes"],
        ),
        ("softmax", ["a b c", "0 1 2", "1 2 3", "9 10 11"]),
    ],
)
def test_classes_in_any_coding(model, codings):
    results = []
    for coding in map(str.split, codings):
        rows = [[row[DOSE], coding[i % len(coding)]] for i, row in enumerate(ROWS)]
        data = write(text(rows, ["dose", "y"]))
        posterior = draws(data, "--model", model, "--target", "y", *SHORT)
        results.append((posterior, run("evaluate", "run.h5", data).stdout))
    assert all(result == results[0] for result in results)


@pytest.mark.parametrize(
    ("model", "targets", "pattern"),
    [
        ("poisson", "1 2 -3 4", "line 4, column 2.*not a count"),
        ("poisson", "1 2 0.5 4", "line 4, column 2.*not a count"),
        ("logistic", "0 1 2 1 0", "line 4, column 2.*softmax"),
        ("logistic", "0 1 0.5 1", "line 4, column 2.*not a class"),
        ("linear", "a b a b", "line 2, column 2.*not a number"),
        ("linear", "2.5 2.5 2.5", "column 'y'.*constant.*--target"),
        ("mlp:2", "2.5 2.5 2.5", "column 'y'.*constant.*--target"),
        ("gp", "2.5 2.5 2.5", "column 'y'.*constant.*--target"),
        ("poisson", "0 0 0", "column 'y'.*constant.*--target"),
        ("logistic", "1 1 1", "column 'y'.*constant.*--target"),
        ("softmax", "a a a", "line 2, column 2.*constant"),
    ],
)
def test_targets_that_the_model_cannot_take(model, targets, pattern):
    data = write(text([[str(i), y] for i, y in enumerate(targets.split())], ["x", "y"]))
    options = ("--model", model, "--target", "y", *SHORT, "-o", "run.h5")
    assert re.search("data.csv, " + pattern, refusal("sample", data, *options))


def test_a_constant_target_will_do_for_the_prior():
    sample(
        write("x,y\n1,0\n2,0\n"),
        "run.h5",
        "--model",
        "logistic",
        "--target",
        "y",
        "--prior-only",
        *SHORT,
    )


@pytest.mark.parametrize(
    "label",
    [
        lambda row: f"S{row}",
        lambda row: f"subject {row // 4}",
        lambda row: f"2024-{row % 12 + 1:02}-{row % 25 + 1:02}",
    ],
    ids=["an ID", "a repeated ID", "a date"],
)
def test_a_column_of_very_many_levels(label):
    data = write(text([[label(row), str(row)] for row in range(10_000)], ["key", "y"]))
    message = refusal("sample", data, *LINEAR, "-o", "run.h5")
    assert re.search(r"data.csv, line 2, column 1 \(key\).*--drop.*--categorical", message)
    sample(data, "run.h5", *LINEAR, "--drop", "key")


def test_levels_whose_case_may_matter_are_not_merged():
    rows = [[["AA", "Aa", "aa"][i % 3], row[Y]] for i, row in enumerate(ROWS)]
    data = write(text(rows, ["gene", "y"]))
    assert re.search(
        "line 3, column 1.*--categorical", refusal("sample", data, *LINEAR, "-o", "r.h5")
    )
    assert np.shape(draws(data, *LINEAR, "--categorical", "gene")["coef"])[-1] == 2


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_level_that_training_never_saw(clean, command):
    message = refusal(command, clean["run"], write(with_cell(SITE, "west")), "--drop-missing")
    assert re.search(r"data.csv, line 7, column 4 \(site\): 'west'.*correct it", message)


def with_gaps():
    """Returns a table with incomplete rows first, in a run and last, and their indices."""
    gaps = {0: "NA,1,TRUE,north,1", 4: "1,inf,TRUE,north,1", 5: ",,,,", 6: "1,1,TRUE,,1"}
    lines = CLEAN.splitlines()
    for index, line in gaps.items():
        lines.insert(index + 1, line)
    return "\n".join([*lines, "1,1,,north,1\n"]), [*gaps, len(lines) - 1]


def test_dropped_rows_are_counted_and_leave_no_trace(clean):
    data = write(with_gaps()[0])
    assert draws(data, *LINEAR, "--drop-missing") == clean["draws"]
    scored = run("evaluate", clean["run"], data, "--drop-missing")
    assert scored.stdout == clean["evaluate"]
    assert "dropped 5 of 29 rows" in scored.stderr


def test_predictions_line_up_with_the_rows(clean):
    table, gaps = with_gaps()
    expected = clean["predict"].splitlines()
    for index in gaps:
        expected.insert(index + 1, "NA,NA,NA,NA,NA")
    assert (
        run("predict", clean["run"], write(table), "--drop-missing").stdout.splitlines() == expected
    )
    message = refusal("predict", clean["run"], write(with_line(",,,,")))
    assert re.search("data.csv, line 4, .*--drop-missing", message)


def test_predictions_line_up_with_one_column_and_with_an_array():
    x = np.array([np.nan, 1, 2, np.nan, 4, np.nan])
    pd.DataFrame({"x": x}).to_csv("new.csv", index=False)
    sample(write("x,y\n1,2\n2,1\n3,5\n"), "table.h5", *LINEAR)
    sample(write_hdf5("old.h5", X=[1, 2, 3], y=[2, 1, 5]), "array.h5", "--model", "linear", *SHORT)
    for fitted, data in [("table.h5", "new.csv"), ("array.h5", write_hdf5("new.h5", X=x))]:
        run("predict", fitted, data, "--drop-missing", "--functions", 1, "-o", "out.csv")
        assert pd.read_csv("out.csv")["f1"].isna().tolist() == np.isnan(x).tolist()


def test_labels_stay_text_in_a_spreadsheet():
    labels = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "x;=2"]
    rows = [[labels[i % 5], labels[i % 5]] for i in range(60)]
    data = write(text(rows, ["=f", "y"]))
    sample(data, "run.h5", "--model", "softmax", "--target", "y", *SHORT, "--draws", 50)
    predicted = list(csv.reader(io.StringIO(run("predict", "run.h5", data).stdout)))
    assert [row[0] for row in predicted[1:6]] == ["'=1+1", "'+A1", "'-2+3", "'@SUM(A1)", "x;=2"]
    names = next(csv.reader(io.StringIO(run("export", "run.h5").stdout)))
    assert any("=1+1" in name for name in names)
    assert not any(name[0] in "=+-@" for name in names + predicted[0])
    rows = [[row[DOSE], row[SIZE], row[Y]] for row in ROWS]
    sample(
        write(text(rows, ["x", "=y", "z"])),
        "run.h5",
        "--model",
        "mlp:2",
        "--target",
        "2,3",
        *SHORT,
        "--epochs",
        20,
    )
    assert run("predict", "run.h5", "data.csv").stdout.startswith("'=y_mean,")
