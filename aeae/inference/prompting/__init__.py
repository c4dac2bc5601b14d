"""Asking a language model about items, wherever it runs, and reading its replies."""
