"""One self-contained HTML page, with its figures, tables and numbers as files beside it."""

from aeae.analysis.report.contents import Report, report, write_report

__all__ = ["Report", "report", "write_report"]
