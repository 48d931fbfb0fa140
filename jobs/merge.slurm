#!/usr/bin/env bash
# A Slurm job that pools runs. The arguments are those of `sgmc merge`; $SGMC names the command.
#
#SBATCH --job-name=sgmc-merge
#SBATCH --time=01:00:00
exec "${SGMC:-sgmc}" merge "$@"
