"""Your own data: from a table to a report on what its sensors or tests can and cannot tell you."""

from ._diagnostic import DiagnosticReport, diagnostic_tests
from ._reader import read_table
from ._sensors import SensorReport, sensors

__all__ = ["DiagnosticReport", "SensorReport", "diagnostic_tests", "read_table", "sensors"]
