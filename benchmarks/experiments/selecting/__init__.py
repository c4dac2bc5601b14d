"""What `aeae select` is worth on ChaosNLI. docs/validation.md reports these."""
