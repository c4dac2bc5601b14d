"""Causal and sequence-to-sequence models that run here, on transformers."""
