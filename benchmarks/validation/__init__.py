"""Whether methods do what they promise, tried where the truth is known."""
