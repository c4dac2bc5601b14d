"""One file a command. `declare` adds its flags, and `run` takes them as keywords."""
