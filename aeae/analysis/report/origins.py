"""Where a recipe's predictions came from, in words."""

from collections.abc import Iterable
from typing import Any


def origin(metas: list[dict[str, Any]]) -> dict[str, list[str]]:
    """Lines about the `model`, its `training` data and its `calibration`, from each seed's meta."""
    seeds = _distinct(str(meta["seed"]) for meta in metas if "seed" in meta)
    model = _distinct(str(meta["model"]) for meta in metas if "model" in meta)
    model += [f"seed {', '.join(seeds)}"] if seeds else []
    model += _distinct(f"labels mapped: {meta['map']}" for meta in metas if "map" in meta)
    model += _distinct(
        f"items truncated: {meta['truncated']}" for meta in metas if meta.get("truncated")
    )
    model += _distinct(
        f"asked by {meta['method']}" for meta in metas if "replies" in meta and "method" in meta
    )
    model += _distinct("Monte Carlo dropout" for meta in metas if "mc_dropout" in meta)
    return {
        "model": model,
        "training": _distinct(
            line for meta in metas for line in _training(meta.get("training_data"))
        ),
        "calibration": _distinct(
            _calibration(step) for meta in metas for step in meta.get("calibrators", [])
        ),
    }


def _distinct(lines: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(lines))


def _training(sources: Any) -> list[str]:
    try:
        line = "{name}: {used:,} of {rows:,} rows; {status}; SHA-256 {sha256:.12}"
        return [line.format(**source) + _taught(source) for source in sources or []]
    except (KeyError, TypeError, ValueError):  # a user may write their own, in any shape
        return [str(sources)]


def _taught(source: dict[str, Any]) -> str:
    return f"; targets from {source['teacher']['name']}" if "teacher" in source else ""


def _calibration(step: dict[str, Any]) -> str:
    how = f"cross-fitted in {step['folds']} folds" if step["folds"] else "fitted"
    return f"{step['method']}, {how} on {', '.join(str(gold.get('name')) for gold in step['on'])}"
