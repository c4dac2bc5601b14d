"""Which examples are used for what: mixes, overlap and folds."""
