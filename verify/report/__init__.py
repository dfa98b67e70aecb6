"""Reports: one document model, written as HTML, Markdown, JUnit XML and JSON."""

from verify.report.page import Badge, Code, Entry, Facts, Figure, Fold, Math, Page, Section, Table
from verify.report.render import versions, versions_text, write_report

__all__ = [
    "Badge",
    "Code",
    "Entry",
    "Facts",
    "Figure",
    "Fold",
    "Math",
    "Page",
    "Section",
    "Table",
    "versions",
    "versions_text",
    "write_report",
]
