"""Judge files of claims, and keep the result."""

from verify.audit.result import Audit
from verify.audit.run import audit_files, audit_rows

__all__ = ["Audit", "audit_files", "audit_rows"]
