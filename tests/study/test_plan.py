"""What `aeae run` makes of a study's file, before any training."""

import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest

from aeae.data.entries import parse_mix
from aeae.data.mix import Draw, read_mix
from aeae.study.design import read_design
from tests import tiny
from tests.commands import aeae
from tests.files import ROOT, jsonl, rows, snapshot, write
from tests.study.studies import dry_run, enlarge_snli_dev, plan, run, study

pytestmark = pytest.mark.usefixtures("encoder")


def folders(changes=""):
    return [one.folder.path.name for one in plan(study(changes)).runs]


def training_rows(one):
    draw = Draw(seed=one.seed, examples=one.config["dataset_reader"]["examples"])
    return read_mix(parse_mix(one.config["train_data_path"]), draw).examples


def test_other_config_data_or_encoder_is_another_run(own_data, encoder, monkeypatch):
    first = folders()
    assert len(set(first)) == 4
    assert folders("seeds: [1, 2], title: 'Other'")[0] == first[1]
    slower = "conditions: [{ name: 'classical', config: config('snli', lr=1e-3) }]"
    assert not set(folders(slower)) & set(first)

    file = own_data / "anli-r1/train.jsonl"
    write(f"{file}.gz", gzip.compress(file.read_bytes()))
    content = rows(file)
    file.unlink()
    monkeypatch.setenv("AEAE_ENCODER", str(shutil.copytree(encoder, "moved")))
    assert folders() == first

    Path(f"{file}.gz").unlink()
    jsonl(file, [content[0] | {"hypothesis": "Changed."}, *content[1:]])
    assert [now == then for now, then in zip(folders(), first, strict=True)] == [
        True,
        True,
        False,
        False,
    ]
    tiny.save("roberta", "moved", initializer_range=0.2)
    assert not set(folders()) & set(first)


def test_overlap_is_reported_and_left_out():
    def pair(uid, premise, **more):
        return {"uid": uid, "premise": premise, "hypothesis": "It is so.", "label": "e", **more}

    others = [pair(number, f"{number} cats.") for number in (7, 8, 9)]
    jsonl("gold.jsonl", [pair("g1", "One cat."), pair("g2", "Two cats."), *others])
    jsonl("dev.jsonl", [pair("d1", "ONE  cat"), pair("d2", "A dog."), pair("d2", "A bird.")])
    train = [pair("g2", "Reworded."), pair("t1", "A dog ."), pair(7, "Kept."), pair("t2", "Too.")]
    jsonl("train.jsonl", train)
    changes = """
        conditions: [{ name: 'own', config: config('train.jsonl', 'dev.jsonl') }],
        evaluation: ['gold.jsonl'],
    """
    table = [line.split() for line in dry_run(changes).ok().out.splitlines()[-3:]]
    assert table == [
        ["dev.jsonl", "(dev)", "gold.jsonl", "0", "1", "1"],
        ["train.jsonl", "(train)", "gold.jsonl", "1", "0", "1"],
        ["train.jsonl", "(train)", "dev", "0", "1", "1"],
    ]
    first = plan(study(changes)).runs[0]
    assert [premise for premise, _ in training_rows(first).texts] == ["Kept.", "Too."]
    assert [premise for premise, _ in first.dev.examples.texts] == ["A dog.", "A bird."]
    assert len(set(first.dev.examples.uids)) == 2
    assert "All are KEPT" in dry_run(changes + "overlap: 'keep'").ok().out
    assert len(training_rows(plan(study(changes + "overlap: 'keep'")).runs[0])) == 4


def test_overlap_is_counted_once_with_the_items_whose_votes_are_tied():
    def items(*numbers):  # the votes on 0 are tied
        return [{"uid": at, "text": f"Pet {at}.", "votes": {"a": 1, "b": 1 + at}} for at in numbers]

    jsonl("train.jsonl", items(0, 1, 2, 3))
    jsonl("dev.jsonl", items(0, 1))
    jsonl("gold.jsonl", items(*range(4, 9)))
    changes = """
        conditions: [{ name: 'a', config: recipe.votes(['train.jsonl'], ['dev.jsonl']) }],
        evaluation: ['gold.jsonl'],
    """
    assert [(one.other, one.either) for one in plan(study(changes)).shared] == [("dev", 2)]


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ("seed: [0]", "seed is not among the keys"),
        ("seeds: [1, 1]", "distinct whole numbers"),
        ("seeds: 3", "seeds: it should be a valid list; found 3"),
        ("conditions: []", "conditions: List should have at least 1 item"),
        ("conditions: [condition('a'), condition('a')]", "its own name"),
        ("conditions: [{ name: 'a' }]", "conditions[0].config: this key is missing"),
        ("conditions: [{ name: 'a', config: config('snli', null) }]", "or a dev beside it"),
        ("conditions: [condition('a', 'absent')]", "In the condition a: absent: no such file"),
        ("conditions: [condition('a', { corpus: 'snli', count: 999 })]", "asks for 999 rows"),
        ("conditions: [condition('a', 'chaos-snli/dev')]", "No row of chaos-snli/dev is left"),
        ("conditions: [condition('a') { config+: { distributed: {} } }]", "one GPU"),
        (
            "conditions+: [condition('a') { config+: { trainer+: { optimizer+: { rl: 1 } } } }]",
            "In the condition a: Extra parameters passed to FusedAdamW: {'rl': 1}",
        ),
        ("conditions: [condition('a') { config+: { model+: { haed: 'new' } } }]", "haed"),
        ("findings: true", "classical, adversarial and all"),
        ("contrasts: [['classical', 'other']]", "names two conditions"),
        ("curve: { axis: 'x' }", "each with its own x"),
        ("evaluation: [{ corpus: 'snli', temperature_from: 'mnli' }]", "temperature_from"),
        ("evaluation: ['snli', 'snli/dev']", "have one name"),
        ("evaluation: ['cats.jsonl']", "not NLI's"),
        ("evaluation: ['bare.jsonl']", "needs a premise and a hypothesis"),
        ("evaluation: [{ corpus: 'snli', count: 4 }]", "5 or more premises"),
        ("evaluation: [{ corpus: 'snli', columns: ['a', 'b'] }]", "columns"),
        ("evaluation: [{ corpus: 'snli', labels: 3 }]", "labels"),
        ("conditions: [condition('a', { corpus: 'snli', columns: ['a'] })]", "columns"),
        ("conditions: [condition('a') { config+: { data_loader: 'pairs' } }]", "data_loader"),
        ("conditions: [condition('a') { config+: { dataset_reader+: { seed: -1 } } }]", "seed"),
        ("seeds: [", "Cannot read study.jsonnet"),
    ],
)
def test_a_bad_study_is_refused(changes, phrase):
    jsonl(
        "cats.jsonl",
        [{"uid": at, "text": "A pet.", "votes": {"cat": 1, "dog": 2}} for at in range(5)],
    )
    jsonl("bare.jsonl", [{"uid": 1, "votes": {"e": 1, "n": 2, "c": 0}}])
    dry_run(changes).refused(phrase)


def test_every_file_takes_the_keys_that_say_how_to_read_it_and_may_hold_only_shares():
    for name in ("train", "dev", "gold"):
        write(f"{name}.csv", "".join(f"{name} {at},0.25,0.75\n" for at in range(6)))
    changes = """
        local file(name) = {
          corpus: name, no_header: true, layout: 'shares', columns: 'text=1', labels: '2,3',
        },
        conditions: [{ name: 'a', config: recipe.votes([file('train.csv')], [file('dev.csv')]) }],
        evaluation: [file('gold.csv')],
    """
    first = plan(study(changes)).runs[0]
    gold = first.sets[0].examples
    assert (first.size.rows, len(gold), gold.has_totals) == (6, 6, False)
    np.testing.assert_allclose([gold.shares, first.dev.targets], [[[0.25, 0.75]] * 6] * 2)


def test_a_scale_that_the_study_lacks_is_refused():
    dry_run("", "--scale", "cpu").refused("no scale cpu")


def test_a_folder_is_no_study():
    aeae("run", ROOT / "experiments", "-o", "out").refused("is a folder")


def test_the_names_of_format_1_folders_never_change():
    write("encoder/config.json", '{"model_type": "roberta"}')
    write("train.csv", "premise,hypothesis,label\nA.,B.,e\n")
    write("dev.csv", "premise,hypothesis,label\nC.,D.,e\n")
    config = """{
        train_data_path: { corpus: 'train.csv', count: 1 },
        validation_data_path: 'dev.csv',
        dataset_reader: { type: 'nli', encoder: 'encoder' },
        model: { type: 'pair_classifier', encoder: 'encoder' },
        data_loader: { type: 'pairs', batch_size: 8, shuffle: true },
        trainer: { type: 'resumable', num_epochs: 1 },
    }"""
    changes = f"seeds: [3], conditions: [{{ name: 'Mine, all', config: {config} }}]"
    assert folders(changes) == ["mine-all-seed-3-c962c174dff1"]


@pytest.mark.parametrize(
    ("file", "content", "phrase"),
    [
        ("index.html", "mine", "not a study's folder"),
        ("study.json", "[]", "not a study's folder"),
        ("study.json", '{"aeae_study": 2}', "newer aeae"),
    ],
)
def test_a_folder_that_is_not_ours_is_left_alone(file, content, phrase):
    write(f"out/{file}", content)
    before = snapshot("out")
    run().refused(phrase)
    assert snapshot("out") == before


@pytest.mark.parametrize("name", ["paper", "dose", "exposure", "agreement"])
def test_our_studies_default_to_their_scales(name, monkeypatch):
    monkeypatch.setenv("AEAE_ENCODER", "")
    for scale, seeds, encoder in [("full", 5, "roberta-large"), ("cpu", 3, "MiniLM2-L6-H768")]:
        design = read_design(ROOT / f"experiments/{name}.jsonnet", scale)
        assert (len(design.seeds), design.overlap) == (seeds, "exclude")
        assert all(one.config["model"]["encoder"].endswith(encoder) for one in design.conditions)
        assert scale == "cpu" or all(gold.count is None for gold in design.evaluation)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["paper", "dose", "exposure"])
@pytest.mark.parametrize("scale", ["full", "cpu"])
def test_our_studies_shrink_to_a_trial(name, scale, own_data, monkeypatch):
    enlarge_snli_dev(own_data)
    monkeypatch.setenv("AEAE_EXAMPLES", "18")
    file = ROOT / f"experiments/{name}.jsonnet"
    assert "State" in aeae("run", file, "-o", "out", "--scale", scale, "--dry-run").ok().out
    for one in plan(file, scale).runs:
        assert one.size.dev <= 18
        assert (one.size.rows if name == "exposure" else one.size.seen) == 18


@pytest.mark.slow
def test_our_designs_hold_on_real_data(shared, monkeypatch):
    monkeypatch.setenv("AEAE_DATA", str(shared / "small"))

    def first_seed(name):
        runs = plan(ROOT / f"experiments/{name}.jsonnet", "cpu").runs
        return {one.condition.name: one for one in runs if one.seed == 0}

    paper = first_seed("paper")
    assert {name: one.size.seen / one.size.rows for name, one in paper.items()} == {
        "classical": 1,
        "adversarial": 3,
        "all": 1,
    }
    assert len({one.size.updates for one in paper.values()}) == 1
    agreement = {name: training_rows(one) for name, one in first_seed("agreement").items()}
    assert len({count for one in agreement.values() for count in np.bincount(one.hard_labels)}) == 1
    assert agreement["any"].uids == agreement["votes"].uids != agreement["unanimous"].uids
    assert (agreement["votes"].counts > 0).sum(axis=1).max() > 1
