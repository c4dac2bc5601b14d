"""Scores as tables, for the terminal, CSV, Markdown and LaTeX."""

from aeae.analysis.tables.layouts import tables
from aeae.analysis.tables.table import Cell, Row, Table

__all__ = ["Cell", "Row", "Table", "tables"]
