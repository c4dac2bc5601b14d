"""One self-contained HTML page, with its figures, tables and numbers as files beside it."""

from aeae.analysis.report.contents import write_report

__all__ = ["write_report"]
