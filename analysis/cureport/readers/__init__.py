"""File formats and registry codes. Every reader yields one table of cases."""

from cureport.readers.formats import cases_from_frame, read_cases

__all__ = ["cases_from_frame", "read_cases"]
