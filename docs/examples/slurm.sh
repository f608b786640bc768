#!/bin/bash
#SBATCH --nodes=4 --ntasks-per-node=1 --cpus-per-task=8 --gpus-per-node=1
# A Ray cluster under Slurm (untested). Submit it with sbatch, with semibench's environment active
# and a home folder that the nodes share.
export RAY_AUTH_MODE=token
ray get-auth-token --generate > /dev/null
head=$(hostname)    # the script runs on the job's first node
node="--disable-usage-stats --num-cpus $SLURM_CPUS_PER_TASK --block"
srun --nodes=1 --ntasks=1 --nodelist="$head" ray start --head --port 6379 --include-dashboard false $node &
sleep 20
others=$((SLURM_JOB_NUM_NODES - 1))
srun --nodes=$others --ntasks=$others --exclude="$head" ray start --address "$head:6379" $node &
sleep 20
bench run survey --engine ray --ray-address "$head:6379" --out results/cluster
