"""File formats and registry codes. Every reader yields one table of cases."""

from cureport.readers.formats import cases_from_frame, read_cases
from cureport.readers.tables import read_table

__all__ = ["cases_from_frame", "read_cases", "read_table"]
