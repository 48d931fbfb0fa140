"""Fuzzes the table reader, the IDX reader and the options with libFuzzer, ASan and UBSan.

Builds tests/fuzz with clang in build-fuzz, and runs one harness at a time. Each keeps its corpus
in build-fuzz/work/NAME, where an input that fails is left too; `build-fuzz/fuzz/NAME FILE` runs
it again.
"""

import argparse
import gzip
import os
import re
import resource
import struct
import subprocess
from pathlib import Path

import harness
from report import Report, add_subset, at_most

BUILD = harness.ROOT / "build-fuzz"

TABLES = [
    "x,g,w,y\n1.5,low,1,0\n-2e3,High,2,1\n0.12345678901234567,high,.5,1\n",
    '\ufeffTitle;;\r\n\r\n"x";"g";"y";\r\n1,5;"a;""b""\r\nc";TRUE;\r\n2;é;no;\r\n;;;\r\n',
    "# x g y\n 1.0D+03  a\t3\n# remark\n+2 b NA\n−3 a 1\n",
    '"x" "y"\n"1" 1.5 2\n"2" 3 4\n',
    "sep=|\n|x|y\n0|1,234|yes\n1|2024-01-02|No\n",
    "0\t1\t2\n3\t4.5\t6\r7\tinf\t8",
]
TABLE_WORDS = [
    *("NA", "N/A", "nan", "#N/A", "None", "TRUE", "false", "yes", "No", "Unnamed: 0", "sep="),
    *('""', "\r\n", "D+", "e-", "1e308", "4.9e-324", "9007199254740993", "1,234", "0000000000"),
    *("\xa0", "−", "É", "e\u0301", "Ж", "Ａ", "€", "y", "x"),
]
OPTIONS = [
    "model=linear\nprior=normal(0, 2)\nprior-sigma=exponential(1)\nweights=w\nseed=1e3",
    "model=logistic\nprior=student_t(3,0,1)\nprior-intercept=cauchy(0,1)\ntemperature=2:1",
    "model=poisson\nprior=laplace(0,1)\noffset=w\nfeatures=x,2\nsampler=sgld\nstep-size=0.1",
    "model=softmax\ncategorical=w\ndrop=x\nprior=flat\ntime-limit=1:02:03\ncheckpoint-every=30",
    "model=mlp:4,3\nlikelihood=gaussian\nactivation=relu\nsampler=swag\nepochs=2.5",
    "model=gp\nkernel=lengthscale=1,signal_sd=2,noise_sd=0.1",
    "model=gp\nkernel=optimize",
    "model=dirichlet\ntarget=g\nprior=dirichlet(0.5)",
    "model=linear\nmodel-arg=key=value",
]


def idx(code: int, form: str, shape: tuple[int, ...], values: range) -> bytes:
    layout = f">2xBB{len(shape)}I{len(values)}{form}"
    return struct.pack(layout, code, len(shape), *shape, *values)


def table_inputs() -> tuple[list[bytes], list[str]]:
    files = [text.encode() for text in TABLES] + [gzip.compress(TABLES[0].encode())]
    starts = (b"\x00\x00", b"\x01\x01", b"\x31\x03")
    return [start + file for start in starts for file in files], TABLE_WORDS


def idx_inputs() -> tuple[list[bytes], list[str]]:
    seeds = []
    for code, form in {8: "B", 9: "b", 11: "h", 12: "i", 13: "f", 14: "d"}.items():
        labels, images = idx(code, form, (3,), range(3)), idx(code, form, (3, 2, 2), range(12))
        seeds += [bytes([0, len(labels)]) + labels + i for i in (images, gzip.compress(images))]
    return seeds, ["\0\0\0\1", "\0\0\x08\1", "\x7f\x7f\x7f\x7f"]


def option_inputs() -> tuple[list[bytes], list[str]]:
    """The words of the option table, the models and the samplers come from their sources."""
    sources = [harness.ROOT / "src/core/options.c", *harness.ROOT.glob("src/[ms]*/*.c")]
    words = {w for path in sources for w in re.findall(r'"([a-z_-]{2,24})"', path.read_text())}
    return [text.encode() for text in OPTIONS], [*sorted(words), "nan", "inf", "1e308", "0x1p-9"]


INPUTS = {"table": table_inputs, "idx": idx_inputs, "options": option_inputs}


def build(names: list[str]) -> None:
    compilers = os.environ | {"CC": "clang", "CXX": "clang++"}
    options = ["-DSGMC_FUZZ=ON", "-DCMAKE_C_FLAGS_RELEASE=-O1"]
    targets = [f"fuzz_{name}" for name in names]
    for words in (["-S", harness.ROOT, "-B", BUILD, *options], ["--build", BUILD, "-t", *targets]):
        subprocess.run(["cmake", *map(str, words)], env=compilers, check=True, stdout=2)


def prepare(name: str) -> Path:
    folder = BUILD / "work" / name
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    seeds, words = INPUTS[name]()
    for index, seed in enumerate(seeds):
        (folder / "corpus" / f"seed-{index}").write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in words)
    (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
    return folder


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(report: Report, name: str, seconds: int) -> None:
    folder, before = prepare(name), children_seconds()
    flags = [
        f"-max_total_time={seconds}",
        "-dict=words",
        "-max_len=2000",
        "-len_control=20",
        "-print_final_stats=1",
    ]
    with open(folder / "log", "wb") as log:
        status = subprocess.call(
            [str(BUILD / "fuzz" / name), *flags, "corpus"], cwd=folder, stderr=log
        )
    text = (folder / "log").read_text(errors="replace")
    runs, edges = (re.findall(p, text) or [0] for p in (r"executed_units: (\d+)", r"cov: (\d+)"))
    spent = children_seconds() - before
    report.row(name, spent, float(runs[-1]), float(edges[-1]), at_most(int(status != 0), 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_subset(parser, "--harnesses", INPUTS)
    parser.add_argument("--seconds", type=int, default=600, help="for each (default: 600)")
    options = parser.parse_args()
    build(options.harnesses)
    report = Report()
    report.table("Fuzzing", "harness", "CPU seconds", "executions", "edges covered", "findings")
    for name in options.harnesses:
        fuzz(report, name, options.seconds)
    report.finish()


if __name__ == "__main__":
    main()
