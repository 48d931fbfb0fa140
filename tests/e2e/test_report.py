"""sgmc-report: its page shows the command's numbers, and takes names as text."""

import base64
import json
import subprocess
import time
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest

from harness import BINARY, ROOT, command, evaluate, run, sample, summary, write_table
from sgmc_report import Run, Sgmc
from sgmc_report.bands import bands_of
from sgmc_report.cli import main

pytestmark = pytest.mark.slow  # the time goes on Python, which the sanitizers do not see
SHORT = ("--chains", 2, "--draws", 40, "--seed", 1)
LINEAR = ("--model", "linear", "--target", "y", *SHORT)
ONE_FEATURE = ["Traces and ranks", "Intervals", "Temperatures"]
ONE_FEATURE += ["Scores and calibration", "Predictive band"]


class Page(HTMLParser):
    """A page as a browser would take it apart."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.headings, self.rows, self.links = [], "", [], [], []
        self.drawn = []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.rows += [[]] * (tag == "tr")
        self.links += [value for name, value in attributes if name in ("src", "href")]
        if tag == "img":
            drawing = ElementTree.fromstring(base64.b64decode(self.links[-1].split(",")[1]))
            self.drawn += [text.text for text in drawing.iterfind(".//{*}text")]

    def handle_data(self, data):
        self.text += data
        if self.lasttag == "h2":
            self.headings.append(data)
        elif self.lasttag in ("th", "td") and data != "\n":
            self.rows[-1].append(data)

    def figures_of(self, name):
        return next([float(cell) for cell in row[1:]] for row in self.rows if row[:1] == [name])


def status_of(*words):
    return main(["--sgmc", str(BINARY), *map(str, words)])


def report(*words):
    assert status_of(*words, "-o", "report.html") == 0
    return Page("report.html")


@pytest.fixture
def line():
    x, noise = np.random.default_rng(1).normal(size=(2, 60))
    return write_table("line.csv", {"x": x, "y": 1 + 2 * x + noise})


def test_the_page_stands_alone_and_shows_the_commands_numbers(line):
    path = sample(line, "run.h5", *LINEAR)
    page = report(path, "--data", line)
    assert page.headings == ONE_FEATURE
    found = summary(path)
    assert page.text.index(f"run.h5: {found['verdict']}") < page.text.index("Traces")
    assert found["problems"] and all(problem in page.text for problem in found["problems"])
    assert all(link.startswith(("#", "data:")) for link in page.links)
    for name, estimate in found["parameters"].items():
        assert page.figures_of(name) == pytest.approx(list(estimate.values()), rel=0.06)
        assert page.figures_of(name)[0] == pytest.approx(estimate["mean"], rel=1e-3)
    scores = list(evaluate(path, line).values())
    assert page.figures_of("run.h5") == pytest.approx(scores, rel=1e-3)


def test_a_band_follows_the_line_among_the_data(line):
    fitted = Run(sample(line, "run.h5", *LINEAR), Sgmc(str(BINARY)))
    (band,) = bands_of(fitted, fitted.evaluate(line)["points"])
    assert band.points == np.loadtxt(line, delimiter=",", skiprows=1).tolist()
    intercept, slope, sigma = (estimate["mean"] for estimate in fitted.parameters.values())
    np.testing.assert_allclose(band.curves["mean"], intercept + slope * band.grid, atol=1e-9)
    np.testing.assert_allclose(band.limits[1] - band.limits[0], 2 * 1.645 * sigma, rtol=0.2)


def test_hostile_names_stay_text():
    feature = '<script>alert("x")</script>;$\\a{$'
    labels = np.array(["</table><b>", "=1+1", "_温度&amp;\x07\u202e"])
    rng = np.random.default_rng(2)
    data = write_table("-a.csv", {feature: rng.normal(size=90), "y": labels[np.arange(90) % 3]})
    options = ("--model", "softmax", "--target", "y", *SHORT)
    path = sample(data.absolute(), "<i>$_.h5", *options)
    page = report(path, f"--data={data}")
    assert not {"script", "b", "i"} & set(page.tags)
    assert page.headings == ONE_FEATURE
    assert f"coef[=1+1,{feature}]" in page.text
    assert {feature, "</table><b>", "_温度&amp;\ufffd\ufffd"} <= set(page.drawn)

    fitted = Run(path, Sgmc(str(BINARY)))
    for name, estimate in fitted.parameters.items():
        assert fitted.draws_of(name).mean() == pytest.approx(estimate["mean"])


def test_two_thousand_parameters_make_a_small_page_with_the_worst_traces():
    rng = np.random.default_rng(3)
    table = {"g": [f"g{i % 2000}" for i in range(8000)], "y": rng.normal(size=8000)}
    options = ("--categorical", "g", "--step-size", 1e-5, "--warmup", 2, "--thin", 1)
    path = sample(write_table("wide.csv", table), "run.h5", *LINEAR, *options)
    page, parameters = report(path), summary(path)["parameters"]
    assert len(page.rows) == 1 + len(parameters) > 2000
    assert max(parameters, key=lambda name: parameters[name]["r_hat"]) in page.drawn
    assert Path("report.html").stat().st_size < 3e6


def test_a_network_shows_its_predictions_and_a_band_for_each_target():
    x = np.random.default_rng(4).normal(size=(3, 50))
    data = write_table("two.csv", {"x": x[0], "=y": x[0] + x[1], "z": x[2]})
    options = ("--model", "mlp:4", "--target", "=y,z", "--epochs", 400, *SHORT)
    page = report(sample(data, "run.h5", *options), "--data", data)
    assert page.headings == ONE_FEATURE
    assert {"prediction of probe row 1", "=y", "z"} <= set(page.drawn)
    assert page.figures_of("run.h5: z")[0] == 50


@pytest.mark.parametrize("warmup", [10, 10**9])
def test_a_run_that_is_going_on(line, warmup):
    endless = ("--step-size", 1e-3, "--warmup", warmup, "--thin", 20000, "--draws", 10**5)
    words = command("sample", line, *LINEAR[:4], *endless, "--chains", 2, "-o", "run.h5")
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as writer:
        try:
            while not Path("run.h5").exists() or (warmup == 10 and not summary("run.h5")["draws"]):
                assert writer.poll() is None
                time.sleep(0.05)
            page = report("run.h5", "--data", line)
        finally:
            writer.kill()
    assert "not finished" in page.text
    assert ("Predictive band" in page.headings) == (warmup == 10)


def test_mistakes_have_the_commands_exit_codes_and_lose_nothing(line, capsys):
    path = sample(line, "run.h5", *LINEAR)
    other = write_table("other.csv", {"w": [1.5, 2.5], "y": [0.5, 1.5]})
    with h5py.File("foreign.h5", "w") as file:
        file["x"] = [1]
    Path("report.html").write_text("old")
    before = {name: name.read_bytes() for name in Path().iterdir()}
    for words, code, cause in [
        (["absent.h5"], 74, "absent.h5"),
        (["foreign.h5"], 65, "foreign.h5"),
        ([path, "--data", other], 65, "'x'"),
        ([path, "--data", line, "-o", line], 64, "also an input"),
        ([path, "-o", "foreign.h5"], 64, "HDF5"),
        ([path, "-o", "absent/report.html"], 74, "folder"),
        ([path, "--no-header"], 64, "needs --data"),
        ([path, "--sgmc", "absent"], 64, "PATH"),
        ([], 64, "RUN.h5"),
    ]:
        assert status_of(*words) == code
        assert cause in capsys.readouterr().err
    assert {name: name.read_bytes() for name in Path().iterdir()} == before


def test_the_package_has_the_commands_version():
    version = run("--version").stdout.split()[1]
    assert f'version = "{version}"' in (ROOT / "analysis" / "pyproject.toml").read_text()


def test_runs_side_by_side(line):
    first = sample(line, "a.h5", *LINEAR)
    second = sample(line, "b.h5", *LINEAR, "--prior", "normal(0,0.1)")
    third = sample(line, "c.h5", "--model", "gp", "--target", "y", "--kernel", "optimize")
    page = report(first, second, third, "--data", line)
    found = [
        json.loads(run("compare", first, other, "--data", line, "--json").stdout)
        for other in (second, third)
    ]
    expected = [each["kl_predictive"] for each in found]
    assert page.figures_of("kl_predictive") == pytest.approx(expected, rel=1e-3)
    assert ["kl_full", f"{found[0]['kl_full']:.4g}", "-"] in page.rows
    assert found[1]["reasons"]["kl_full"] in page.text


def test_a_plugins_code_is_loaded_only_when_named():
    plugin = BINARY.parent / "plugins" / "eight_schools.so"
    data = write_table("schools.csv", {"y": [28, 8, -3, 7], "sigma": [15, 10, 16, 11]})
    path = sample(data, "run.h5", "--model", plugin, "--draws", 1, "--seed", 1)
    assert "give its library with --model" in report(path, "--data", data).text
    page = report(path, "--data", data, "--model", plugin)
    expected = evaluate(path, data, "--model", plugin)["log_lik"]
    assert page.figures_of("run.h5")[1] == pytest.approx(expected, rel=1e-3)
