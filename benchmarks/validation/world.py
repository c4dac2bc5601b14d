"""A synthetic world like ChaosNLI, in which the true value of every statistic is known.

It is a fixed stock of items and seeds. A study draws from both with replacement, so a statistic's
truth is its value on the whole stock. The models are overconfident, and now and then sure and
wrong, which skews KL as real models do.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from aeae.analysis import Evaluation, load

GROUPS, SEEDS = 8000, 40
SHARPNESS = {"base": 1.6, "other": 2.2}


@dataclass(frozen=True)
class World:
    """`stock` holds every item and seed. Items 2g and 2g + 1 share a premise."""

    stock: Evaluation

    @classmethod
    def of(cls, votes: int, seed_spread: float = 0.06, kind: str = "") -> "World":
        """Worlds that differ in their votes have the same truths and the same models.

        In a `clear` one, people nearly always agree, and the models are nearly always sure.
        """
        rng = np.random.default_rng(0)

        def noise(*seeds: int) -> np.ndarray:
            shared = rng.normal(size=(*seeds, GROUPS, 3)).repeat(2, axis=-2)
            return (shared + rng.normal(size=shared.shape)) / np.sqrt(2)

        logits = (12 if kind == "clear" else 1.9) * noise() + [0, 0.8, -0.3]
        truth, recipes = softmax(logits, axis=-1), {}
        seen = logits + 0.7 * noise()
        if kind == "clear":  # no model is surer than a real one
            seen = 4 * np.tanh((seen - seen.max(axis=1, keepdims=True)) / 8) + 2
        for name, sharpness in SHARPNESS.items():
            blunders = rng.random((2 * GROUPS, 1)) < 0.02
            own = np.where(blunders, -seen, seen) + 0.4 * noise()
            scales = sharpness * rng.lognormal(0, seed_spread, (SEEDS, 1, 1))
            recipes[name] = softmax(scales * (own + 0.3 * noise(SEEDS)) / 1.5, axis=-1)
        if kind == "calibrated":  # ECE's hardest case, with one vote an item
            recipes["other"] = softmax(logits + 0.05 * noise(SEEDS), axis=-1)
        counts = rng.multinomial(votes, truth)
        firsts = {name: q[0] for name, q in recipes.items()}  # checking every seed takes seconds
        stock = load(counts, firsts, groups=np.arange(2 * GROUPS) // 2, labels="0,1,2")
        return cls(replace(stock, recipes=recipes))

    def with_one_seed(self) -> "World":
        return World(replace(self.stock, recipes={k: q[:1] for k, q in self.stock.recipes.items()}))

    def study(self, rng: np.random.Generator, items: int, seeds: int) -> Evaluation:
        rows = (2 * rng.integers(GROUPS, size=(items // 2, 1)) + np.arange(2)).ravel()
        votes = replace(self.stock.votes.take(rows), groups=np.arange(len(rows)) // 2)
        recipes = {
            name: q[rng.integers(len(q), size=seeds)[:, None], rows]
            for name, q in self.stock.recipes.items()
        }
        return replace(self.stock, votes=votes, recipes=recipes)
