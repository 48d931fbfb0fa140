"""What a user does with an installed sgmc, or on reading the manual, in the current folder."""

import os
import re
import subprocess
from pathlib import Path

from harness import ROOT

PLUGIN = """
#include <sgmc/plugin.h>

static void create(sgmc_plugin_context *context) {
    context->declare(context, &(sgmc_plugin_block){.name = "mu"});
}

static double log_likelihood(sgmc_plugin_context *context, const double *theta, size_t count,
                             const int64_t *rows, double *gradient) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        double gap = sgmc_plugin_value(context->targets, rows[i]) - theta[0];
        gradient[0] += gap;
        sum -= gap * gap / 2;
    }
    return sum;
}

const sgmc_plugin sgmc_plugin_descriptor = {SGMC_PLUGIN_HEADER, .name = "mean", .target = "y",
                                            .create = create, .log_likelihood = log_likelihood};
"""

# Ranks may then outnumber the cores, and belong to root (Open MPI 4 and 5).
LENIENT_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def shell(script: str, prefix: Path | None = None, **variables: object) -> str:
    """Runs bash until a command fails, with what is under `prefix` first on the paths."""
    environment = {**os.environ, **LENIENT_MPI, **{k: str(v) for k, v in variables.items()}}
    if prefix:
        environment["PREFIX"] = str(prefix)
        environment["PATH"] = f"{prefix}/bin:{environment['PATH']}"
        environment["PKG_CONFIG_PATH"] = ":".join(map(str, prefix.glob("lib*/**/pkgconfig")))
    result = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if result.returncode != 0:
        raise AssertionError(f"{script}\nexited with {result.returncode}:\n{result.stderr}")
    return result.stdout


def blocks(page: str, label: str) -> list[str]:
    """The fenced blocks of a page that are marked with exactly `label`."""
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{label}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def check_plugin(prefix: Path) -> None:
    """One cc line makes a plug-in, whose posterior is normal(2, 0.5)."""
    Path("mean.c").write_text(PLUGIN)
    Path("mean.csv").write_text("y\n0.5\n1.5\n2.5\n3.5\n")
    table = shell(
        """cc -O2 -shared -fPIC -I "$PREFIX/include" mean.c -o mean.so -lm
        sgmc sample mean.csv --model ./mean.so --seed 1 --force -o mean.h5
        sgmc summary mean.h5""",
        prefix,
    )
    mean, sd = next(line.split()[1:3] for line in table.splitlines() if line.startswith("mu "))
    assert abs(float(mean) - 2) < 0.1 and abs(float(sd) - 0.5) < 0.1, table
