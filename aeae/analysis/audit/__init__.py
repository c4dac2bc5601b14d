"""How much people disagree in a set of votes, where, and which votes may be mistakes."""

from aeae.analysis.audit.findings import Audit, SetAudit
from aeae.analysis.audit.loading import audit
from aeae.analysis.audit.page import write_audit

__all__ = ["Audit", "SetAudit", "audit", "write_audit"]
