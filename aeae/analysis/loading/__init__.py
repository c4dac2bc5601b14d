"""From files and arrays to an `Evaluation`: predictions joined to the votes that score them."""

from aeae.analysis.loading.evaluation import Evaluation, load
from aeae.analysis.loading.inputs import Gold, Recipe, Seed

__all__ = ["Evaluation", "Gold", "Recipe", "Seed", "load"]
