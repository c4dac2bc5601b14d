"""Sets of votes that name their voters, with something planted for each use of the audit's page."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from aeae import audit
from aeae.analysis.audit import write_audit
from aeae.analysis.audit.suspects import DataMap
from tests.files import jsonl
from tests.page.reports import ATTACK

ADDRESS = "https://example.org/" + "a1b2c3d4" * 30
CHINESE, THAI = "我的猫很好而且没有空格" * 50, "ข้อความภาษาไทยไม่มีช่องว่าง" * 4
AWKWARD_NAME = f"a&b=c#d+e%20\r\n{ATTACK}"
SLIPS = {f"{ADDRESS}?a=1&b#c": CHINESE, "ข้อ 2": THAI, "=1+1": f"{ATTACK} {ADDRESS}"}
"""The ids and texts of three items on which one person goes against twelve."""


def _crowd():
    rng, people = np.random.default_rng(0), [f"p{at}" for at in range(45)]
    answers = {}
    for at in range(200):
        truth = at % 2
        chosen = rng.choice(people, 5, replace=False).tolist()
        own = {name: truth ^ int(rng.random() < 0.06) for name in chosen}
        own |= {"coin": int(rng.integers(2))} if at < 120 else {"zero": 0}
        answers[f"i{at}"] = {name: str(label) for name, label in own.items()}
    for uid in SLIPS:
        answers[uid] = dict.fromkeys(people[:11], "0") | {ADDRESS: "0", AWKWARD_NAME: "1"}
    return answers


CROWD = _crowd()
"""By id and name, each answer. `zero` always says 0, and `coin` answers at random."""
TEXTS = {uid: SLIPS.get(uid, f"The text of {uid}.") for uid in CROWD}


def crowd_file(name, uids):
    return jsonl(
        name, [{"uid": uid, "text": TEXTS[uid], "annotations": CROWD[uid]} for uid in uids]
    )


def map_of(items):
    """The first item lies alone, and is the least confident. The second was seen only once."""
    rng = np.random.default_rng(0)
    confidence, variability = rng.uniform(0.6, 1, items), rng.uniform(0, 0.3, items)
    confidence[0], variability[:2] = 0.1, (0.2, np.nan)
    sightings = np.where(np.isnan(variability), 1, 4)
    return DataMap(sightings, confidence, variability, (confidence > 0.5).astype(float))


def written_with_a_map(golds, **options):
    """The first set gets the data map. Returns the folder."""
    found = audit(golds, **options)
    name, first = next(iter(found.sets.items()))
    sets = found.sets | {name: replace(first, data_map=map_of(len(first.votes)))}
    return write_audit(replace(found, sets=sets), Path("out").absolute()).parent
