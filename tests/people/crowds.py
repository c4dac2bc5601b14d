"""Small invented crowds, as files with a row for each answer."""

import numpy as np
import pandas as pd

from tests.files import jsonl

LABELS = ("no", "yes")


def two_camps(items=120, people=12, lean=1.5, seed=0):
    """Everyone answers every item, and those from the north say "yes" more readily."""
    rng = np.random.default_rng(seed)
    odds = rng.normal(-0.5, 1.5, items)
    frame = pd.DataFrame(
        {
            "id": f"i{item}",
            "text": f"Note {item}.",
            "annotator": f"p{person}",
            "home": "north" if person % 2 else "south",
            "label": LABELS[int(rng.logistic() < odds[item] + lean * (person % 2))],
        }
        for item in range(items)
        for person in range(people)
    )
    return frame, odds


def saved(frame, name="gold.csv"):
    frame.to_csv(name, index=False)
    return name


def model(odds, name="pred.jsonl"):
    yes = 1 / (1 + np.exp(-np.asarray(odds, float)))
    rows = ({"uid": f"i{at}", "label_probs": {"no": 1 - q, "yes": q}} for at, q in enumerate(yes))
    return jsonl(name, rows)
