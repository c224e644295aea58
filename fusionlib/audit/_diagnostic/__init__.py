"""The audit of a table of yes/no tests: read it, grade the tests with or without a reference, advise, and report."""

from ._audit import DiagnosticReport, diagnostic_tests

__all__ = ["DiagnosticReport", "diagnostic_tests"]
