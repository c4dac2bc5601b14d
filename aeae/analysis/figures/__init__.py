"""The paper's six figures. `curves` computes their numbers, and `drawing` only draws."""

from aeae.analysis.figures.drawing import figures

__all__ = ["figures"]
