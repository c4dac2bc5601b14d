"""A file means the same to training, predicting and scoring."""

import numpy as np
import pytest

from aeae.formats import InputError, read_votes
from aeae.formats.options import Reading
from aeae.formats.reader import Purpose, read_examples
from tests.commands import aeae, score, train
from tests.files import NLI, jsonl, load, named, rows, write
from tests.formats.forms import delimited
from tests.study.studies import plan, study
from tests.training.runs import same_weights, weights

COUNTS = [[3, 1, 0], [0, 1, 2], [0, 4, 1]]
ITEMS = [{"id": f"i{at}", "premise": f"A baker {at}.", "hypothesis": "A nurse."} for at in range(3)]
ANSWERS = [np.repeat(NLI, row).tolist() for row in COUNTS]
ROW_FOR_EACH_ANSWER = [
    item | {"annotator": person, "label": answers[person]}
    for person in range(5)  # one annotator's work after another's, as tools export it
    for item, answers in zip(ITEMS, ANSWERS, strict=True)
    if person < len(answers)
]


def to_train_on(file):
    return read_examples(file, Purpose.TRAIN_NLI, Reading(label_suffices=True))


def to_predict(file):
    return read_examples(file, Purpose.PREDICT, Reading())


def with_each(make):
    return [item | make(at) for at, item in enumerate(ITEMS)]


LAYOUTS = {
    "counts": with_each(lambda at: {"votes": named(COUNTS[at])}),
    "a list of answers": with_each(lambda at: {"annotations": ANSWERS[at]}),
    "a column for each label": with_each(lambda at: named(COUNTS[at])),
    "columns beside a label": with_each(lambda at: named(COUNTS[at]) | {"label": "ecn"[at]}),
    "a row for each answer": ROW_FOR_EACH_ANSWER,
    "answers with no id": [{**row, "id": None} for row in ROW_FOR_EACH_ANSWER],
    "answers whose pair is given once": [
        row | ({"premise": "", "hypothesis": ""} if row["annotator"] else {})
        for row in ROW_FOR_EACH_ANSWER
    ],
}


def saved(layout):
    table = [{k: v for k, v in row.items() if v is not None} for row in LAYOUTS[layout]]
    return jsonl(f"{layout}.jsonl", table)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_each_use_the_same_items(layout):
    file = saved(layout)
    votes, pairs, unlabelled = read_votes(file), to_train_on(file), to_predict(file)
    assert votes.counts.tolist() == pairs.counts.tolist() == COUNTS
    assert votes.hard_labels.tolist() == pairs.hard_labels.tolist() == [0, 2, 1]
    assert votes.uids == pairs.uids == unlabelled.uids
    assert [texts[0] for texts in unlabelled.texts] == ["A baker 0.", "A baker 1.", "A baker 2."]


@pytest.mark.parametrize("targets", ["votes", "labels"])
def test_a_row_for_each_annotator_trains_on_the_votes_that_it_is_scored_on(targets, encoder):
    answers, counts = write("answers.csv", delimited(ROW_FOR_EACH_ANSWER)), saved("counts")
    for folder, file in [("answers", answers), ("counts", counts)]:
        mix = {"corpus": str(file), "targets": targets}
        outcome = train(
            folder, {"train_data_path": mix, "validation_data_path": mix}, "--allow-seen"
        ).ok()
        assert ("12 answers make 3 rows" in outcome.err) == (file is answers)
    assert same_weights(weights("answers"), weights("counts"))
    aeae("predict", "answers", answers, "-o", "out.jsonl").ok()
    assert [row["uid"] for row in rows("out.jsonl")] == ["i0", "i1", "i2"]
    assert score(answers, "out.jsonl", "--allow-seen") == score(counts, "out.jsonl", "--allow-seen")


def test_each_answer_can_be_an_example_of_its_own_with_a_warning(encoder):
    file = str(saved("a row for each answer"))
    outcome = train("run", {"train_data_path": file, "dataset_reader.merge_answers": False}).ok()
    assert "an example of its own" in outcome.err
    assert load("run/run.json")["train"][0]["used"] == 12


def test_a_study_takes_the_releases_run_on_repeated_pairs_only_if_asked_for_those():
    write("encoder/config.json", '{"model_type": "roberta"}')
    write("train.csv", "id,premise,hypothesis,rater,label\na,A.,B.,x,e\na,A.,B.,y,e\n")
    write("dev.csv", "premise,hypothesis,label\nC.,D.,e\n")

    def first_run(reader):
        config = f"""{{
            train_data_path: 'train.csv',
            validation_data_path: 'dev.csv',
            dataset_reader: {{ type: 'nli', encoder: 'encoder', {reader} }},
            model: {{ type: 'pair_classifier', encoder: 'encoder' }},
            data_loader: {{ type: 'pairs', batch_size: 8, shuffle: true }},
            trainer: {{ type: 'resumable', num_epochs: 1 }},
        }}"""
        run = plan(study(f"conditions: [{{ name: 'a', config: {config} }}]")).runs[0]
        return run.size.rows, run.folder.path.name == "a-seed-0-15d22c40e981"  # as 9ca052d names it

    assert first_run("merge_answers: false") == (2, True)
    assert first_run("") == (1, False)


def test_counts_that_the_releases_read_unasked_keep_their_runs_once_their_layout_is_given():
    write("encoder/config.json", '{"model_type": "roberta"}')
    write("train.csv", "id,text,cat,dog\na,A.,2,1\nb,B.,0,4\n")

    def run_folder(entry):
        config = f"""{{
            train_data_path: {{ corpus: 'train.csv', {entry} }},
            validation_data_path: 'dev.csv',
            dataset_reader: {{ type: 'votes', encoder: 'encoder' }},
            model: {{ type: 'pair_classifier', encoder: 'encoder' }},
            data_loader: {{ type: 'pairs', batch_size: 8, shuffle: true }},
            trainer: {{ type: 'resumable', num_epochs: 1 }},
        }}"""
        gold = "evaluation: ['test.csv']"
        design = study(f"conditions: [{{ name: 'a', config: {config} }}], {gold}")
        return plan(design).runs[0].folder.path.name

    for name, letter in [("dev.csv", "C"), ("test.csv", "D")]:
        lines = [f"{letter} {at}.,{['cat', 'dog'][at % 2]}\n" for at in range(9)]
        write(name, "".join(["text,label\n", *lines]))
    with pytest.raises(InputError, match='"layout": "counts"'):
        run_folder("")
    assert run_folder("layout: 'counts'") == "a-seed-0-3b05f889b198"  # as 7cdf0e5 names it
    write("train.csv", "id,text,annotations,x,y\na,A.,cat,2,1\nb,B.,dog,0,4\n")
    with pytest.raises(InputError, match=r"votes=x\+y"):
        run_folder("layout: 'counts'")


def test_an_id_whose_rows_differ_in_their_sentences_is_refused():
    reworded = [*ROW_FOR_EACH_ANSWER[:-1], ROW_FOR_EACH_ANSWER[-1] | {"premise": "A cook 2."}]
    for read in (to_train_on, to_predict, read_votes):
        with pytest.raises(InputError, match="line 12: the id 'i2' has the text 'A cook 2"):
            read(jsonl("own.jsonl", reworded))


@pytest.mark.parametrize(("label", "writers"), [("label", "aa"), ("gold_label", "ab")])
def test_a_pair_that_a_corpus_holds_twice_is_no_second_answer(label, writers):
    table = [{"premise": "A.", "hypothesis": "B.", label: "e", "worker": one} for one in writers]
    assert to_train_on(jsonl("own.jsonl", table)).uids == ["1", "2"]


def test_training_on_votes_that_are_unclear_stops_with_the_keys_that_settle_them(encoder):
    mix = {"corpus": str(jsonl("own", with_each(lambda at: {"label": "e", "all": ANSWERS[at]})))}
    train("labels", {"train_data_path": mix}).ok()
    mix["targets"] = "votes"
    train("votes", {"train_data_path": mix}).refused('"columns": "answers=all"')
    train("votes", {"train_data_path": mix | {"columns": "answers=all", "layout": "by-item"}}).ok()


def test_an_annotator_who_answers_twice_is_refused_wherever_labels_are_read():
    file = jsonl("own.jsonl", [*ROW_FOR_EACH_ANSWER, ROW_FOR_EACH_ANSWER[0]])
    for read in (to_train_on, read_votes):
        with pytest.raises(InputError, match="line 13: '0' has answered the item 'i0' before"):
            read(file)
    assert len(to_predict(file)) == 3


@pytest.mark.parametrize(
    "more",
    [
        named([0.7, 0.2, 0.1]),
        {"logits": [1, 2, 3]},
        {"group": ["a"], "old_label": ["b"]},
        {"worker_id": ""},
        {"majority_label": "c", "label": "its own scheme"},
    ],
    ids=lambda more: next(iter(more)),
)
def test_what_only_scoring_would_use_does_not_stop_training(more):
    pairs = to_train_on(jsonl("own.jsonl", [item | {"label": "c"} | more for item in ITEMS]))
    assert (pairs.hard_labels.tolist(), pairs.counts.tolist()) == ([2] * 3, [[0, 0, 1]] * 3)
