"""The results of docs/remedies.md. `make remedies` rebuilds them all."""
