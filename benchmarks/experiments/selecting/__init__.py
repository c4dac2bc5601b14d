"""What `aeae select` is worth on ChaosNLI. docs/select.md reports these."""
