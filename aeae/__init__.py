"""Train NLI models on mixes of data, and measure whether they are unsure where people disagree."""

__version__ = "0.1.0"
