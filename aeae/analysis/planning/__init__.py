"""Sizing a study from a pilot."""
