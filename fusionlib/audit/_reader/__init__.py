"""From a file to a DataFrame: decode it into rows, find the table among them, and read each column's cells."""

from ._read import read_table

__all__ = ["read_table"]
