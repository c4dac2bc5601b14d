"""Results on real votes and public models. Each keeps its predictions under `runs/`."""
