"""The results of "Which remedy?" in docs/results.md, which `make remedies` rebuilds.

It takes about two hours on two cores, and goes on where it stopped. The tables hold everything that
was tried. `public.COMMITS` pins the six models, and experiments/remedies.jsonnet is the study that
trains, with settings that were fixed before any scoring.

With no ChaosNLI votes, whatever is fitted uses items that share no premise with ChaosNLI. The
contested ones were chosen by the very votes that are fitted, so no target is above 0.6. Training
sees only those, and so says nothing about five votes in general. With majority labels it also skips
the 176 tied items. When cross-fitted, training pools both sets, and each calibrator sees only one.
"""
