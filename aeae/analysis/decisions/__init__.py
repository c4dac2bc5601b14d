"""What to decide: whether a model may annotate, what share a label has, what to label next."""
