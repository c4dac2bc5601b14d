"""A grid of runs, on this machine or on Slurm. `aeae run` is its only public face."""
