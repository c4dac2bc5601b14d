"""The reader for NLI."""

from allennlp.data import DatasetReader

from aeae.modeling.readers.votes import VotesReader


@DatasetReader.register("nli")
class NliReader(VotesReader):
    """Takes only pairs with NLI's three labels, which are the targets unless it is told otherwise.

    Its parameters are those of `VotesReader`.
    """

    kind = "nli"
