"""The PDF: blocks are cut into strips, strips are dealt to pages, and pages are drawn by ReportLab."""

from clineval.writers.pdf.file import write_pdf

__all__ = ["write_pdf"]
