"""Slurm, through its commands. A job waits for a begin time and never in a hold, so it starts without us.

Read `terms.py`, then `adapter.py`. `sbatch/` stands alone: it needs no controller.
"""
