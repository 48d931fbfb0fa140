#!/usr/bin/env bash
# A Slurm job that samples, and requeues itself until the run has finished.
#
#   sbatch [SBATCH_OPTION...] sample.slurm DATA --model MODEL [OPTION...] -o run.h5
#
# The arguments are those of `sgmc sample`. In a job array, %a in them stands for the task's number.
# The environment may set:
#   SGMC                the command (default: sgmc)
#   SGMC_LAUNCHER       what starts the ranks (default: srun --mpi=pmix), such as mpirun
#   SGMC_MOST_RESTARTS  after which the job gives up (default: 100)
#
#SBATCH --job-name=sgmc
#SBATCH --ntasks=4
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -u
readonly stopped=75
read -ra launcher <<<"${SGMC_LAUNCHER:-srun --mpi=pmix}"
job=${SLURM_JOB_ID:?submit this script with sbatch}
arguments=("$@")
if [[ -n ${SLURM_ARRAY_TASK_ID:-} ]]; then
    job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
    arguments=("${@//%a/$SLURM_ARRAY_TASK_ID}")
fi
restarts=${SLURM_RESTART_COUNT:-0}

# So that the ranks which are left do not wait for one that has died.
export SLURM_KILL_BAD_EXIT=1
# USR1 warns of the time limit, and both launchers pass it on. Slurm sends TERM to the ranks itself.
trap 'kill -USR1 $!' USR1
trap : TERM
"${launcher[@]}" "${SGMC:-sgmc}" sample "${arguments[@]}" --resume &
# A signal that interrupts `wait` as the launcher ends can lose its status.
while kill -0 $! 2>/dev/null; do
    sleep 0.2
done
trap '' USR1 TERM
wait $!
status=$?

# A job that was cancelled must stay so, and Slurm itself requeues one that it has pre-empted.
if ((status == stopped)) && [[ $(squeue --noheader --jobs "$job" --format %T) == RUNNING ]]; then
    if ((restarts < ${SGMC_MOST_RESTARTS:-100})); then
        echo "requeueing job $job" >&2
        scontrol requeue "$job"
    else
        echo "the run is unfinished after $restarts restarts; submit it again to go on" >&2
    fi
fi
exit "$status"
