"""The results of docs/remedies.md. `python -m benchmarks.remedies` rebuilds them all."""
