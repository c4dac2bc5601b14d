"""The files in a run's folder and in its archive. A Slurm job imports this, so it has no torch."""

ARCHIVE = "model.tar.gz"
CONFIG = "config.json"
METRICS = "metrics.json"
RECORD = "run.json"
RECORD_FORMAT = 1

CURVES = "curves.png"
BEST = "best.th"
CHECKPOINT = "checkpoint.th"
WEIGHTS = "weights.th"
"""What the archive calls the best weights."""
