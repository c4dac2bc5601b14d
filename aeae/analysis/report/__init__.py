"""One self-contained HTML page, with its figures, tables and numbers as files beside it."""

from aeae.analysis.report.folder import Section, write_report

__all__ = ["Section", "write_report"]
