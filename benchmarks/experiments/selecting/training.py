"""The small public model, trained further on each rule's items and scored on other premises.

Each seed draws a pool, five votes for each of its items, and the batches. That is why this is no
study file, whose seeds all train on one mix. Every setting was fixed before any run was scored.
The nine runs take about 12 minutes of one core.
"""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

import aeae
from aeae.analysis.decisions import selection_files
from aeae.analysis.results import Scores
from aeae.analysis.tables import Row, Table
from aeae.data.folds import FOLDS, assign_folds
from aeae.formats import Examples, Predictions
from aeae.formats.text_hashes import text_hashes
from aeae.system.console import without_messages
from aeae.system.names import slug
from benchmarks.experiments.public import CHAOS, SMALL, snapshot
from benchmarks.experiments.selecting import draws, rules

WORK = Path("runs/select")
SEEDS = range(3)
POOL = 1_200
UNTRAINED = "As it comes"
COLUMNS = {
    "kl": "KL",
    "kl_residual": "KL at the best temperature",
    "plurality_accuracy": "Accuracy",
    "confidence_gap": "Confidence gap",
}
SETTINGS = {  # those of experiments/remedies.jsonnet, but with no dev set to select a round
    "validation_data_path": None,
    "trainer.num_epochs": 2,
    "trainer.patience": None,
    "trainer.optimizer.lr": 2e-5,
}


def split() -> tuple[Examples, Examples]:
    """The items to choose from, and those that score. No premise is in both."""
    both = Examples.concatenate([aeae.read_votes(gold) for gold in CHAOS])
    premises = text_hashes([texts[:1] for texts in both.texts])
    both = replace(both, groups=np.unique(premises, return_inverse=True)[1])
    scores = assign_folds(both, FOLDS) == 0
    return both.take(np.flatnonzero(~scores)), both.take(np.flatnonzero(scores))


def drawn_pool(items: Examples, seed: int) -> Examples:
    items = items.take(np.random.default_rng([seed, 2]).choice(len(items), POOL, replace=False))
    return draws.with_counts(items, draws.shuffled(items, seed)[:, : rules.VOTES].sum(axis=1))


def trained_on(chosen: Examples, held_out: Examples, name: str, seed: int) -> Predictions:
    """Its predictions are kept while its items stay the same. Delete `WORK` for new settings."""
    mix = WORK / f"{slug(name)}-seed-{seed}.jsonl"
    earlier = mix.read_bytes() if mix.exists() else None
    selection_files.write(chosen, np.zeros(len(chosen)), mix)
    file, folder = mix.with_suffix(".predictions.jsonl"), mix.with_suffix("")
    if mix.read_bytes() != earlier:
        file.unlink(missing_ok=True)
    if not file.exists():
        overrides = SETTINGS | {"train_data_path": [mix], "random_seed": seed}
        run = aeae.train("training_config/votes.jsonnet", folder, overrides=overrides, force=True)
        aeae.load_predictor(run).predict_all(held_out, file)
        shutil.rmtree(folder)
    return aeae.read_predictions(file)


def tables(held_out: Examples, recipes: dict[str, list[Predictions]]) -> list[Table]:
    def row(name: str, scores: Scores) -> Row:
        return Row(name, [scores.metrics[key] for key in COLUMNS])

    def less(name: str, baseline: str) -> Row:
        both = {own: recipes[own] for own in (baseline, name)}
        return row(
            f"{name}, less {baseline.lower()}", aeae.compare(held_out, both).differences[name]
        )

    scores = [row(name, aeae.score(held_out, seeds)) for name, seeds in recipes.items()]
    pairs = [
        (rules.FORMULA, rules.USUAL),
        (rules.FORMULA, rules.RANDOM),
        (rules.USUAL, rules.RANDOM),
    ]
    scale = f"Reduced scale: {len(SEEDS)} seeds, scored on {len(held_out):,} items"
    columns = list(COLUMNS.values())
    return [
        Table("trained", scale, columns, scores),
        Table("trained-differences", scale, columns, [less(*pair) for pair in pairs], signed=True),
    ]


def main() -> None:
    os.environ.update(AEAE_ENCODER=snapshot(SMALL), AEAE_EXAMPLES="")
    (items, held_out), model = split(), draws.small_model()
    recipes = {UNTRAINED: [model]}
    for seed in SEEDS:
        pool = drawn_pool(items, seed)
        for name, rows in rules.choices(pool, model, seed).items():
            print(f"Seed {seed}, {name.lower()}: {len(rows)} items", flush=True)
            chosen = pool.take(np.sort(rows))
            recipes.setdefault(name, []).append(trained_on(chosen, held_out, name, seed))
    with without_messages():
        for table in tables(held_out, recipes):
            draws.publish(table)


if __name__ == "__main__":
    main()
