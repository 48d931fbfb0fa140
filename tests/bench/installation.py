"""Installs sgmc as a user would, from a clone of this repository's last commit and from its .deb.

Each time the Fashion-MNIST job runs outside the checkout, a plug-in builds with one cc line, and
pip gives sgmc-report. The clone also runs the README and the tutorial as they are written.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from harness import FASHION, ROOT
from installed import blocks, check_plugin, shell

MAIN_JOB = """
mpirun -np 3 sgmc sample "$IMAGES/train-images-idx3-ubyte.gz" --model mlp:100 --sampler sgld \
    --labels "$IMAGES/train-labels-idx1-ubyte.gz" --chains 2 --epochs "$EPOCHS" --seed 1 -o net.h5
test=("$IMAGES/t10k-images-idx3-ubyte.gz" --labels "$IMAGES/t10k-labels-idx1-ubyte.gz")
"$VENV/bin/sgmc-report" net.h5 --data "${test[@]}" -o net.html
sgmc evaluate net.h5 "${test[@]}" --json
"""


def use(name: str, prefix: Path, home: Path, epochs: int) -> None:
    (home / name).mkdir()
    os.chdir(home / name)
    check_plugin(prefix)
    # The second time, ArviZ is there already and only sgmc-report is replaced.
    venv = home / "venv"
    shell(
        """"$PYTHON" -m venv "$VENV"
        "$VENV/bin/pip" uninstall --yes sgmc-report
        "$VENV/bin/pip" install --no-compile "$PREFIX/share/sgmc/analysis" """,
        prefix,
        PYTHON=sys.executable,
        VENV=venv,
    )
    scores = json.loads(shell(MAIN_JOB, prefix, IMAGES=FASHION, EPOCHS=epochs, VENV=venv))
    assert scores["accuracy"] > 0.8, scores
    assert "Scores and calibration" in Path("net.html").read_text(encoding="utf-8")
    print(f"{name}: plug-in, report and main job (accuracy {scores['accuracy']:.3f})", flush=True)


def follow_the_manual(clone: Path) -> None:
    for page in ("README.md", "docs/tutorial.md"):
        os.chdir(clone)
        setup = "".join(blocks(page, "sh setup")).replace("tests/run", "# tests/run")
        shell(setup + "".join(blocks(page, "sh")))
        print(f"{page}: every command but tests/run", flush=True)


def check_dependencies(package: Path, command: Path) -> None:
    """apt can meet them, and they name the owner of each library that the command links to."""
    shell('apt-get install --simulate "$DEB"', DEB=package)
    declared = shell('dpkg-deb --field "$DEB" Depends', DEB=package)
    names = declared.replace(",", " ").split()
    needed = shell("""objdump -p "$FILE" | awk '$1 == "NEEDED" { print $2 }'""", FILE=command)
    for library in needed.split():
        found = shell('dpkg-query --search "*/$LIBRARY"', LIBRARY=library)
        owners = {line.split(":")[0] for line in found.splitlines()}
        # OpenBLAS has a package for each kind of threading, and libopenblas0 takes any of them.
        assert any(owner in names or owner.rsplit("-", 1)[0] in names for owner in owners), library
    assert "openmpi-bin" in names
    print(f"{package.name} depends on {declared.strip()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument(
        "--system",
        action="store_true",
        help="install the package with dpkg, as root, and remove it again (default: unpack it)",
    )
    arguments = parser.parse_args()
    if arguments.system and Path("/usr/bin/sgmc").exists():
        parser.error("--system would replace the sgmc that is installed")
    os.environ.pop("SGMC", None)
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        clone = home / "checkout"
        shell('git clone --quiet "$URL" "$CLONE"', URL=ROOT.as_uri(), CLONE=clone)
        follow_the_manual(clone)
        shell(
            """jobs/install fashion package
            cmake --install build --prefix "$INTO/local"
            cd build && cpack -B "$INTO"
            cd "$INTO" && rm -rf checkout""",
            INTO=home,
        )
        use("clone", home / "local", home, arguments.epochs)

        (package,) = home.glob("sgmc_*.deb")
        shell('dpkg-deb --extract "$DEB" "$INTO"', DEB=package, INTO=home / "unpacked")
        check_dependencies(package, home / "unpacked/usr/bin/sgmc")
        if not arguments.system:
            use("package", home / "unpacked/usr", home, arguments.epochs)
            return
        try:
            shell('dpkg --install "$DEB"', DEB=package)
            use("package", Path("/usr"), home, arguments.epochs)
        finally:
            shell("dpkg --purge sgmc")


if __name__ == "__main__":
    main()
