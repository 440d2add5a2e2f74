"""Tidy tables, and the one gate between them and everything that is written."""

from cureport.results.descriptive import Description, describe
from cureport.results.disclosure import Published, protect
from cureport.results.export import write_tables
from cureport.results.posterior import as_datatree, write_draws

__all__ = ["Description", "Published", "as_datatree", "describe", "protect", "write_draws", "write_tables"]
