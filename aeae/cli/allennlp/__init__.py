"""AllenNLP's own command line, with some commands of ours over its own."""
