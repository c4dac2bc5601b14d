"""Invented files of kinds that people really have, and then real ones as they were released."""

import csv
import gzip
import io
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from aeae.formats import InputError, read_votes
from tests.commands import aeae, score
from tests.files import jsonl, load
from tests.formats.forms import as_cells, workbook

CASES = Path(__file__).parent / "cases"
TRIES = {
    f"{case.name} {at}": (case, entry)
    for case in sorted(CASES.glob("*/*"))
    for at, entry in enumerate(load(case / "right.json"), 1)
}


def rows_again(text, mark, **dialect):
    saved = io.StringIO()
    csv.writer(saved, **dialect).writerows(csv.reader(io.StringIO(text), delimiter=mark))
    return saved.getvalue()


SAVED_AGAIN = {
    "as it is": None,
    "Windows": lambda text, _: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "Unicode text": lambda text, mark: (
        rows_again(text, mark, delimiter="\t") if mark else text
    ).encode("utf-16"),
    "semicolons": lambda text, mark: (
        re.sub(r"(?<=;\d)\.(?=\d)", ",", rows_again(text, mark, delimiter=";")) if mark else text
    ).encode(),
    "Excel": lambda text, mark: workbook(as_cells(text, mark)) if mark else text.encode(),
}


def run(case, entry, *more):
    if "args" in entry:
        return aeae("audit", "--json", *entry["args"], *more)
    [gold], [predictions] = Path().glob("gold.*"), Path().glob("pred.*")
    return aeae("score", gold, predictions, "--json", *entry["flags"], *more)


def is_right(outcome, entry):
    if "kl" in entry:
        return outcome.json()["metrics"]["kl"]["mean"] == pytest.approx(entry["kl"], abs=1e-6)
    [found] = outcome.json()["sets"].values()
    counts = {"items": found["items"], "votes": found["votes"]}
    counts |= {"annotators": len(found.get("annotators") or ())}
    return counts | {"alpha": found["alpha"]["mean"]} == pytest.approx(entry["right"], abs=1e-6)


@pytest.mark.parametrize("name", TRIES)
def test_a_case_gets_its_right_result_however_it_is_saved(name):
    case, entry = TRIES[name]
    for how, save in SAVED_AGAIN.items():
        shutil.copytree(case, ".", dirs_exist_ok=True)
        files = [file for file in Path().rglob("*.*") if file.name != "right.json"]
        marks = {file: {".csv": ",", ".tsv": "\t"}.get(file.suffix) for file in files}
        if how in ("semicolons", "Excel") and not any(marks.values()):
            continue
        for file in files if save else ():
            file.write_bytes(save(file.read_text(encoding="utf-8"), marks[file]))
        outcome = run(case, entry)
        if outcome.status and "stops" in entry:
            outcome.refused(entry["stops"])
        else:
            assert is_right(outcome, entry), how


def offered(message):
    """The flags of each reading that a message offers, or else the first that it names."""
    lines = re.findall(r"(?m)^  (--.*)", message) or re.findall(
        r"(--\S+(?: \S+)??)(?:\. | every)", message
    )
    return list(map(shlex.split, lines))


@pytest.mark.parametrize(
    "name",
    [name for name, (_, own) in TRIES.items() if "stops" in own and own.keys() & {"kl", "right"}],
)
def test_where_a_case_stops_its_message_has_flags_that_give_the_right_result(name):
    case, entry = TRIES[name]
    shutil.copytree(case, ".", dirs_exist_ok=True)
    outcome = run(case, entry)
    if outcome.status and "logits" not in name:
        outcome = run(case, entry, *offered(outcome.err)[0])
    elif outcome.status:
        outcome = run(case, entry, "--columns", "label_probs=logits")
    assert is_right(outcome, entry)


def released(file):
    text = gzip.decompress(file.read_bytes()).decode()
    return json.loads(text) if ".jsonl" not in file.name else map(json.loads, text.splitlines())


def kl_of_the_truth(file, truth, *flags):
    """0 only if the votes are read as `truth` has them."""
    rows = [
        {"uid": uid, "probs": {label: n / sum(votes.values()) for label, n in votes.items()}}
        for uid, votes in truth.items()
    ]
    return score(file, jsonl("truth.jsonl", rows), *flags)["kl"]


@pytest.mark.parametrize(
    ("file", "items", "votes", "annotators", "alpha"),
    [
        ("popquorn_offensiveness.csv.gz", 1500, 13_036, 262, 0.1339),
        ("truth/dog_answer.csv.gz", 807, 8070, 109, 0.5194),
        ("alt-test/wax_human.json.gz", 246, 1380, 8, 0.2648),
    ],
)
def test_a_real_crowd_is_read_with_no_flag_or_the_first_that_are_offered(
    file, items, votes, annotators, alpha, shared
):
    outcome = aeae("audit", shared / "crowds" / file, "--json")
    if outcome.status:
        outcome = aeae("audit", shared / "crowds" / file, "--json", *offered(outcome.err)[0])
    [found] = outcome.json()["sets"].values()
    assert (found["items"], found["votes"], len(found["annotators"])) == (items, votes, annotators)
    assert found["alpha"]["mean"] == pytest.approx(alpha, abs=5e-5)


def test_real_annotators_have_their_traits(shared):
    columns = "id=instance_id,annotator=user_id,label=offensiveness"
    people = read_votes(shared / "crowds/popquorn_offensiveness.csv.gz", columns=columns).annotators
    assert list(people.traits) == ["gender", "race", "age", "occupation", "education"]
    assert (people.names[0], people.traits["age"][0]) == ("0", "35-39")
    people = read_votes(shared / "other/lewidi/HS-Brexit_dev.json.gz").annotators
    assert people.traits["other_info.annotators group"].tolist() == ["group1"] * 3 + ["group2"] * 3
    traits = shared / "crowds/annotators/MP_annotators_meta.json.gz"
    people = read_votes(shared / "other/lewidi/MP_dev.json.gz", annotators=traits).annotators
    assert (people.names[0], people.traits["Age"][0]) == ("Ann0", "19")


@pytest.mark.parametrize(
    "name", ["CSC", "HS-Brexit", "MD-Agreement", "MP", "Paraphrase", "ConvAbuse"]
)
def test_lewidis_votes_give_its_soft_labels(name, shared):
    file, options = shared / f"other/lewidi/{name}_dev.json.gz", {}
    if name == "ConvAbuse":
        with pytest.raises(InputError, match="--gold-map=-3=1,-2=1,-1=1,1=0"):
            read_votes(file)
        options = {"map": "-3=1,-2=1,-1=1,1=0"}
    votes = read_votes(file, **options)
    soft = [{float(k): v for k, v in own["soft_label"].items()} for own in released(file).values()]
    expected = [[own.get(float(label), 0) for label in votes.labels] for own in soft]
    np.testing.assert_allclose(votes.shares, expected, atol=0.0101)  # they are rounded


def test_varierr_gives_a_vote_for_each_label_in_an_answer(shared):
    file = shared / "other/lewidi/VariErrNLI_dev.json.gz"
    votes = read_votes(file)
    assert votes.counts[0].tolist() == [2, 3, 0]
    totals = [item["number of annotations"] for item in released(file).values()]
    assert votes.counts.sum(axis=1).tolist() == totals


def test_nope_is_known_and_its_table_offers_the_flags_that_it_needs(shared):
    file = shared / "other/nope/nli_corpus.main.jsonl.gz"
    answers = [item["metadata"]["nli_labels"] for item in released(file)]
    assert read_votes(file).counts.tolist() == [[own.count(n) for n in "ENC"] for own in answers]
    refusal = aeae("audit", shared / "other/nope/main_corpus.nli_labels.csv").refused()
    columns = "id=sent_id+type,answers=all_labels,annotator=workerids"
    assert offered(refusal.err)[0] == ["--columns", columns]


def test_dynasent_counts_the_workers_under_each_label(shared):
    file = shared / "other/dynasent/sst-dev-validated.jsonl.gz"
    truth = {
        item["text_id"]: {label: len(who) for label, who in item["label_distribution"].items()}
        for item in released(file)
    }
    assert kl_of_the_truth(file, truth, "--columns", "id=text_id") == pytest.approx(0, abs=1e-12)
    aeae("score", file, "truth.jsonl").refused("--columns id=NAME")
