"""Each way to write multiple-choice votes reads the same, or stops."""

import json

import pytest

from aeae import read_predictions, read_votes
from aeae.formats import InputError
from tests.files import jsonl, write

CHOICES = [["red, or so", "Green"], ["up", "down", "left"]]
COUNTS = [[1, 2, 0], [0, 1, 2]]
NUMBERS = [[1, 2, 2], [2, 3, 3]]


def file(**fields):
    base = {"uid": ["a", "b"], "text": ["Colour?", "Way?"], "choices": CHOICES} | fields
    return jsonl("gold.jsonl", [{k: own[at] for k, own in base.items() if own} for at in (0, 1)])


def answers(spell):
    return [[spell(CHOICES[at], number) for number in own] for at, own in enumerate(NUMBERS)]


def a_row_an_answer(with_ids):
    lines = ["uid," * with_ids + "question,choices,annotator,label"]
    for at, text in enumerate(["Colour?", "Way?"]):
        cell = json.dumps(CHOICES[at]).replace('"', '""')
        lines += [
            f"{'ab'[at]}," * with_ids + f'{text},"{cell}",p{person},{number}'
            for person, number in enumerate(NUMBERS[at])
        ]
    return write(
        "gold.csv", "\n".join(lines).replace("question", "question" if with_ids else "text")
    )


IN_COLUMNS = 'uid,text,A,B,C,1,2,3\na,Colour?,"red, or so",Green,,1,2,\nb,Way?,up,down,left,0,1,2\n'
WAYS = {
    "counts": lambda: (file(votes=[{"1": 1, "2": 2}, {"2": 1, "3": 2}]), {}),
    "counts by text": lambda: (
        file(votes=[{"red, or so": 1, "green": 2}, {"up": 0, "down": 1, "left": 2}]),
        {},
    ),
    "lists of counts": lambda: (file(votes=[[1, 2], [0, 1, 2]]), {"labels": "1,2,3"}),
    "numbers": lambda: (file(annotations=NUMBERS), {}),
    "from 0": lambda: (file(annotations=answers(lambda _, n: n - 1)), {"labels": "0,1,2"}),
    "names": lambda: (
        file(annotations=answers(lambda _, n: f"choice{n}")),
        {"labels": "choice1,choice2,choice3"},
    ),
    "letters": lambda: (file(annotations=answers(lambda _, n: "ABC"[n - 1])), {}),
    "texts": lambda: (file(annotations=answers(lambda own, n: own[n - 1])), {}),
    "an object of choices": lambda: (
        file(annotations=NUMBERS, choices=[{"text": own} for own in CHOICES]),
        {},
    ),
    "a row for each answer": lambda: (a_row_an_answer(True), {}),
    "the same with no ids": lambda: (a_row_an_answer(False), {}),
    "columns": lambda: (
        write("gold.csv", IN_COLUMNS),
        {"columns": "choices=A+B+C", "labels": "1,2,3"},
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_gives_the_same_votes(way):
    path, options = WAYS[way]()
    votes = read_votes(path, **options)
    assert votes.labels == ("1", "2", "3") and votes.scale is None
    assert votes.counts.tolist() == COUNTS
    assert [votes.record(at) for at in (0, 1)] == [
        {"text": text, "choices": own}
        for text, own in zip(["Colour?", "Way?"], CHOICES, strict=True)
    ]


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({"label": [0, 2]}, "--gold-labels 0,1,2"),
        ({"label": [1, 2], "choices": [["2", "1"], ["30", "2", "7"]]}, "positions, or their texts"),
        (
            {"label": ["A", "A"], "choices": [{"text": ["x", "y"], "label": ["B", "A"]}] * 2},
            "in the order of their names",
        ),
        ({"label": [3, 1]}, "has 2 choices, and an answer that is beyond"),
        ({"label": [1, 4]}, "'4' is no choice"),
        ({"annotations": [["green", "green"], ["up", "right"]]}, "'right' is no choice"),
        ({"votes": [{"1": 2}, {"2": 2}], "label": [0, 1]}, "label is 0"),
        ({"votes": [[1, 2], [0, 1, 2]]}, "--gold-labels 1,2,3"),
        ({"label": [1, 1], "choices": [["only"], CHOICES[1]]}, "two or more choices"),
        ({"label": [1, 1], "choices": [["a", "", "b"], CHOICES[1]]}, "is blank"),
        ({"label": [1, 1], "choices": ["a|b", CHOICES[1]]}, "expected a list of choices"),
        ({"label": ["a", "up"], "choices": [["a", "A"], CHOICES[1]]}, "twice"),
    ],
)
def test_an_answer_that_may_mean_another_choice_stops(fields, phrase):
    with pytest.raises(InputError, match=phrase):
        read_votes(file(**fields), columns="choices=choices")


@pytest.mark.parametrize("key", ["uid", "note"])
def test_one_item_cannot_show_its_choices_in_two_orders(key):
    rows = [
        {key: "a", "text": "?", "choices": choices, "annotator": name, "label": 1}
        for name, choices in [("p", ["x", "y"]), ("q", ["y", "x"])]
    ]
    with pytest.raises(InputError, match="another order"):
        read_votes(jsonl("gold.jsonl", rows))


def test_answers_that_count_from_0_do_so_though_none_is_0():
    assert read_votes(file(label=[1, 2]), "0,1,2").hard_labels.tolist() == [1, 2]
    with pytest.raises(InputError, match="0 is not among 1, 2, 3"):
        read_votes(file(label=[0, 2]), "1,2,3")


@pytest.mark.parametrize(
    ("fields", "columns"),
    [({"label": [1, 2]}, None), ({"answer": ["1", "2"]}, "label=answer")],
)
def test_numbers_that_may_count_from_0_or_from_1_stop(fields, columns):
    with pytest.raises(InputError, match="--gold-labels 0,1,2 or --gold-labels 1,2,3"):
        read_votes(file(**fields), columns=columns)
    assert read_votes(file(**fields), "1,2,3", columns).hard_labels.tolist() == [0, 1]


def test_our_own_labels_count_from_1():
    assert read_votes(file(label=["1", "2"])).hard_labels.tolist() == [0, 1]
    assert read_votes(file(label=[None, "2"])).hard_labels.tolist() == [1]
    with pytest.raises(InputError, match="from 0 or from 1"):  # every cell of a table is text
        read_votes(write("gold.csv", 'text,choices,label\nWay?,"[""up"", ""down""]",1\n'))


def test_numbers_are_positions_or_the_choices_own_by_which_they_all_can_be():
    sums = [["2", "1"], ["30", "2", "7"]]
    assert read_votes(file(choices=sums, label=[1, 3])).hard_labels.tolist() == [0, 2]
    assert read_votes(file(choices=sums, label=[1, 7])).hard_labels.tolist() == [1, 2]


def test_choices_that_all_items_share_and_answer_with_are_ordinary_labels():
    path = file(choices=[["yes", "no"], ["no", "yes"]], label=["yes", "no"])
    votes = read_votes(path)
    assert votes.labels == ("no", "yes") and votes.texts == [("Colour?",), ("Way?",)]
    assert read_votes(path, columns="choices=choices").hard_labels.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("choices", "label", "order"),
    [
        ([["pos", "neg"]] * 2, [0, 1], "pos,neg"),
        ([["Positive", "Negative"]] * 2, ["pos", "neg"], None),
        ([["1", "2"], ["2", "1"]], [1, 2], None),
        ([["pos"], ["neg"]], ["pos", "neg"], None),
        ([[{"index": 0}, {"index": 1}]] * 2, ["pos", "neg"], None),
    ],
)
def test_a_column_of_other_choices_changes_nothing(choices, label, order):
    path = file(choices=choices, label=label)
    votes, answers = read_votes(path, order), read_predictions(path, order)
    without = file(choices=None, label=label)
    assert not votes.has_choices and answers.choice_ranks is None
    assert votes.counts.tolist() == read_votes(without, order).counts.tolist()
    assert list(answers.rows()) == list(read_predictions(without, order).rows())


def test_a_context_joins_its_question_and_groups_its_items():
    votes = read_votes(file(text=None, context=["So."] * 2, question=["A?", "B?"], label=[1, 3]))
    assert [texts[0] for texts in votes.texts] == ["So. A?", "So. B?"]
    assert votes.groups.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("uid,1,2,3\na,0.25,0.75,\nb,0.5,0.25,0.25\n", None),
        ('{"uid":"a","probs":[0.25,0.75]}\n{"uid":"b","probs":[0.5,0.25,0.25]}\n', "1,2,3"),
        (
            '{"uid":"a","logits":{"0":-1.0986123,"1":0}}\n'
            '{"uid":"b","logits":{"0":0.6931472,"1":0,"2":0}}\n',
            "1,2,3",
        ),
    ],
)
def test_a_prediction_may_have_only_its_own_choices(content, labels):
    read = read_predictions(write("pred.jsonl" if labels else "pred.csv", content), labels)
    assert [row["label_probs"] for row in read.rows()] == [
        pytest.approx({"1": 0.25, "2": 0.75}),
        pytest.approx({"1": 0.5, "2": 0.25, "3": 0.25}),
    ]
