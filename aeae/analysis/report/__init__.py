"""One self-contained HTML page, with its figures, tables and numbers as files beside it."""

from aeae.analysis.report.folder import write_report

__all__ = ["write_report"]
