"""AllenNLP's own command line, with our `train`, `predict` and `evaluate` over its own."""
