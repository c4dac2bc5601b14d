"""The way from data to a prediction file for any model, and asking language models."""
