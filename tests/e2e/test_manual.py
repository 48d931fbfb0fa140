"""The manual's commands run, and its links lead somewhere.

A block marked `sh setup` installs and builds, so tests/bench/installation.py runs it in a clone.
"""

import re
import sys
from pathlib import Path

import pytest

from harness import BINARY, ROOT
from installed import blocks, shell

pytestmark = pytest.mark.slow  # other tests take these commands through the sanitizers


def follow(page):
    """Runs a page's commands where jobs/quickstart would have left its tables."""
    script = f"""
        "$ROOT/jobs/example-table" 5000 1 >train.csv
        "$ROOT/jobs/example-table" 1000 2 >test.csv
        PATH=$BUILD:$PATH
        sgmc-report() {{ "$PYTHON" -m sgmc_report "$@"; }}
        python() {{ "$PYTHON" "$@"; }}
        {"".join(blocks(page, "sh"))}"""
    paths = {"ROOT": ROOT, "BUILD": BINARY.parent, "PYTHONPATH": ROOT / "analysis"}
    return shell(script, PYTHON=sys.executable, **paths)


def words(line):
    """With numbers blanked, since another CPU gives other draws."""
    return re.sub(r"-?\b\d[\d.]*(e[-+]\d+)?", "0", line).split()


def test_the_readme():
    assert "verdict: ok" in follow("README.md")
    assert "run.h5: <strong>ok" in Path("report.html").read_text(encoding="utf-8")


def test_the_tutorial_prints_what_it_shows():
    printed = [words(line) for line in follow("docs/tutorial.md").splitlines()]
    shown = "".join(blocks("docs/tutorial.md", "text")).splitlines()
    assert len(shown) > 10
    assert [line for line in shown if line and words(line) not in printed] == []
    page = Path("report.html").read_text(encoding="utf-8")
    assert "Runs side by side" in page and "kl_predictive" in page
    (example,) = blocks("docs/report.md", "python")
    Path("run.h5").symlink_to("logistic.h5")
    shell(
        '"$PYTHON" -c "$CODE"',
        PYTHON=sys.executable,
        CODE=example,
        SGMC=BINARY,
        PYTHONPATH=ROOT / "analysis",
    )
    assert Path("traces.png").stat().st_size > 1000


def test_the_command_reference_is_the_commands_help():
    shell('"$ROOT/cmake/manual/generate" "$SGMC" markdown commands.md', ROOT=ROOT, SGMC=BINARY)
    assert (ROOT / "docs/commands.md").read_text() == Path("commands.md").read_text(), (
        "bring it up to date with: cmake/manual/generate build/sgmc markdown docs/commands.md"
    )


def test_links_lead_to_files_and_headings_and_the_readme_lists_every_page():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    broken = []
    for page in pages:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
    readme = pages[0].read_text(encoding="utf-8")
    assert [page.name for page in pages[1:] if f"(docs/{page.name})" not in readme] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
