"""How often each interval that aeae prints holds the truth, in the synthetic world.

Each trial draws a study, and computes every estimate for a recipe and for a difference. A cell
gives the lowest coverage of any interval of its kind. It exits with status 1 if one is under 90%.
"""

import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np

from aeae.analysis import Estimate, Evaluation, intervals
from aeae.analysis.findings import CLAIMS
from aeae.analysis.metrics import SLOPES
from aeae.analysis.scores import fitted_line, score_sides
from benchmarks.commands import print_table
from benchmarks.validation.world import World

LEAST, TRIALS = 0.9, 600
SELDOM = 0.25
"""An interval that is printed in fewer of the trials is pooled with the others like it."""
KINDS = ("metric", "ECE", "stratum", "slope or line", "finding")


@dataclass(frozen=True)
class Case:
    items: int
    votes: int
    seeds: int
    kind: str = ""


CASES = [
    *(
        Case(items, votes, seeds)
        for items in (10, 50, 300, 1500)
        for votes in (5, 100)
        for seeds in (1, 3)
    ),
    *(Case(items, 5, 1, "clear") for items in (10, 50, 300)),
    Case(1500, 1, 1, "calibrated"),
]


def printed(gold: Evaluation) -> dict[tuple[str, str], Estimate]:
    """One recipe's estimates and a difference's, by their kind and their name."""
    found = {}
    for side, names in {"score": ["other"], "difference": ["other", "base"]}.items():
        scores = score_sides(gold, *names)
        for key, estimate in scores.metrics.items():
            found["ECE" if key == "ece" else "metric", f"{side} {key}"] = estimate
        for key, bins in scores.strata.items():
            found |= {
                ("stratum", f"{side} {key} {at}"): estimate for at, estimate in enumerate(bins)
            }
        found |= {
            ("slope or line", f"{side} {key} slope"): estimate
            for key, estimate in scores.slopes.items()
        }
    own, base, groups = *map(gold.distributions, ("other", "base")), gold.votes.groups
    for key, ends in zip(SLOPES, [(1, 2.5), (0, 0.9)], strict=True):
        for end, line in zip(ends, fitted_line(key, own, ends), strict=True):
            found["slope or line", f"{key} at {end}"] = intervals.estimate(line, groups)
    for claim in CLAIMS:
        if claim.recipe == "adversarial" and claim.finding in (4, 6):
            sides = [(1, claim.statistic(own))] + [(-1, claim.statistic(base))] * bool(
                claim.baseline
            )
            found["finding", claim.name] = intervals.contrast(sides, groups)
    return found


def coverage(case: Case, trials: int = TRIALS, seed: int = 0) -> dict[tuple[str, str], float]:
    world = World.of(case.votes, kind=case.kind)
    world = world.with_one_seed() if case.seeds == 1 else world
    truths, rng, held = printed(world.stock), np.random.default_rng(seed), defaultdict(list)
    for _ in range(trials):
        for key, estimate in printed(world.study(rng, case.items, case.seeds)).items():
            if estimate.ci and (truth := truths[key].mean) is not None:
                held[key].append(estimate.ci[0] - 1e-9 <= truth <= estimate.ci[1] + 1e-9)
    for key in [key for key, own in held.items() if len(own) < SELDOM * trials]:
        held[key[0], "those that are seldom printed"] += held.pop(key)
    return {key: float(np.mean(own)) for key, own in held.items() if len(own) >= SELDOM * trials}


def main() -> None:
    rows, faults = [], []
    with ProcessPoolExecutor() as pool:
        for case, shares in zip(CASES, pool.map(coverage, CASES), strict=True):
            by_kind = ([share for key, share in shares.items() if key[0] == kind] for kind in KINDS)
            cells = (f"{min(own):.1%}" if own else "none" for own in by_kind)
            rows.append([case.kind or "usual", f"{case.items:,}", case.votes, case.seeds, *cells])
            faults += [
                f"{case}, {key}: {share:.1%}" for key, share in shares.items() if share < LEAST
            ]
    print_table(["World", "Items", "Votes", "Seeds", *KINDS], rows)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
