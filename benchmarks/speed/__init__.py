"""How long things take, and how much memory. `make bench` and `make gpu` run these."""
