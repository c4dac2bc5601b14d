"""The way from data files to a prediction file, for a model of any kind."""
