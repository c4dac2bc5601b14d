"""How much people disagree in a set of votes, where, and which votes may be mistakes."""

from aeae.analysis.audit.auditing import audit
from aeae.analysis.audit.page import write_audit
from aeae.analysis.audit.results import Audit, SetAudit

__all__ = ["Audit", "SetAudit", "audit", "write_audit"]
