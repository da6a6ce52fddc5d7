#!/bin/bash
# Two machines of four GPUs each. Submit it again after the time limit: the same command goes on where it stopped.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --time=04:00:00
# TERM, since torchrun passes it on to the ranks, which save and exit.
#SBATCH --signal=TERM@120

first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)

srun torchrun --nnodes "$SLURM_NNODES" --nproc-per-node 4 --max-restarts 3 \
    --rdzv-backend c10d --rdzv-endpoint "$first_node:29500" --rdzv-id "$SLURM_JOB_ID" \
    --no-python seqsmith train train.en train.de --valid val.en val.de --epochs 30 --out "$HOME/runs/en-de"
