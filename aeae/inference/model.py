"""All that the way to a prediction file knows of a model."""

from typing import Protocol

from aeae.formats import Examples, Predictions


class Model(Protocol):
    def __call__(self, examples: Examples, /) -> Predictions:
        """A distribution over named labels for each item that it can answer, in order.

        It reads no vote.
        """
