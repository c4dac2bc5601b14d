"""What to call each of an item's texts."""

from collections.abc import Collection

_ALPHA_NLI = ["First observation", "Hypothesis 1", "Hypothesis 2", "Second observation"]


def text_captions(labels: Collection[str], texts: int) -> list[str]:
    """For an item with so many `texts`. The labels show the task, and so what each text is."""
    if texts == 1:
        return ["Text"]
    if texts == 2 and {"entailment", "contradiction"} & set(labels):
        return ["Premise", "Hypothesis"]
    if texts == len(_ALPHA_NLI) and set(labels) == {"1", "2"}:
        return _ALPHA_NLI
    return [f"Text {number}" for number in range(1, texts + 1)]
