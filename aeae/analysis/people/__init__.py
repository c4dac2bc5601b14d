"""The people behind the votes: how far they agree, in what groups, and what each would say."""
