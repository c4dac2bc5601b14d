"""A model's scores without the reference rows, which take most of the time of `score`."""

from aeae import analysis
from aeae.analysis.scorecard import Scorecard


def own_scores(gold, predictions, **options):
    return Scorecard(analysis.load(gold, {"model": predictions}, **options)).scores["model"]


def means(gold, predictions, **options):
    metrics = own_scores(gold, predictions, **options).metrics
    return {key: estimate.mean for key, estimate in metrics.items()}
