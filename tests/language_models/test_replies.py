"""Reading what a model wrote, and the orders in which it is asked."""

from collections import Counter

import pytest

from aeae.inference.methods import Reply, choice, percentages
from aeae.inference.prompts import orders

NLI = orders(["neutral", "entailment", "contradiction"])[0]
SCALE = orders(list(map(str, range(-5, 6))))[0]


@pytest.mark.parametrize("count", [2, 3, 4, 11])
def test_each_label_has_each_letter_equally_often(count):
    labels = [f"x{at}" for at in range(count)]
    pairs = Counter(option for options in orders(labels) for option in options)
    assert len(pairs) == count**2 and len(set(pairs.values())) == 1
    assert orders(labels) == orders(labels[::-1])


@pytest.mark.parametrize(
    ("text", "letter"),
    [
        *(
            (one, "B")
            for one in ["B", " B.", "**B**", "(B) since", "B. entailment", "B Entailment"]
        ),
        *((one, "B") for one in ["Answer: B", "The answer is B.", "Entailment.", "B\nIt follows."]),
        *(
            (one, None)
            for one in ["", "A man walks.", "D", "A or B", "A, B", "B. neutral", "b-side"]
        ),
        *((one, None) for one in ["I cannot help.", "Not entailment", "Both", "A. x\nB. y\nC. z"]),
        *((one, "B") for one in ["Final answer: B", "**Answer:**\n\nB", r"\boxed{B}", "B because"]),
        *((one, "B") for one in ["B. A man is walking", "B (entailment)", "B - entailment"]),
        *((one, None) for one in ["A contradiction is not present", 'A "man" is', "A (young) boy"]),
        *((one, None) for one in ["(A) or (B)", "A\nB\nC", "A: B", "Option A: no. Option B is"]),
        *(
            (one, None)
            for one in ["**B.** neutral", "B - neutral", "B (neutral)", "B. Neutral. So"]
        ),
    ],
)
def test_a_sampled_answer(text, letter):
    found = choice(Reply(text), NLI)
    assert letter == (None if found is None else NLI[found.argmax()].letter)


def test_answers_on_a_scale_of_numbers():
    assert choice(Reply("I cannot say"), SCALE) is choice(Reply("I'm unsure"), SCALE) is None
    assert SCALE[choice(Reply("-3"), SCALE).argmax()].label == "-3"
    assert SCALE[choice(Reply("3"), SCALE).argmax()].label == "3"


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("A: 70, B: 20, C: 10", [70, 20, 10]),
        ("C: 10%\nA: 69.5%\nB: 20.5%", [69.5, 20.5, 10]),
        ('{"A": 0.7, "B": 0.2, "C": 0.1}', [0.7, 0.2, 0.1]),
        (
            "Of 100:\n- **A. contradiction**: 33\n- **B. entailment**: 33\n- C (neutral) 33",
            [33] * 3,
        ),
        ("Neutral 5, entailment 90, contradiction 5", [5, 90, 5]),
        ("A: 70, B: 70, C: 10", None),
        ("A: .05, B: .05, C: .9", [0.05, 0.05, 0.9]),
        ("A: about 70 B: 20 C: 10.", [70, 20, 10]),
        ("A: 60 to 70, B: 30 to 35, C: 5 to 10", None),
        ("A: 100", None),
        ("0% A, 90% B, 10% C", None),
        ("A: 70, B: 20, C: 10. Or A: 60, B: 30, C: 10", None),
        ("A: 60-80, B: 30, C: 10", None),
        ("A: -10, B: 80, C: 10", None),
    ],
)
def test_stated_percentages(text, numbers):
    found = percentages(Reply(text), NLI)
    assert numbers == (None if found is None else found.tolist())


def test_a_label_that_is_a_number_is_no_percentage():
    options = orders(["0", "1"])[0]
    for text in ("A. 0: 30, B. 1: 70", "A: 30, B: 70", "A (0): approximately 30\nB (1): about 70"):
        assert percentages(Reply(text), options).tolist() == [30, 70]
    assert percentages(Reply("A: 0, B: 100"), options).tolist() == [0, 100]
    assert percentages(Reply("A. 0\nB. 1"), options) is None


def test_a_label_inside_another_and_a_reply_that_was_cut():
    options = orders(["hate", "not hate"])[0]
    assert percentages(Reply("A. hate: 30, B. not hate: 70"), options).tolist() == [30, 70]
    assert percentages(Reply("A: 60\nB: 35\nC: 1", is_cut=True), NLI) is None
