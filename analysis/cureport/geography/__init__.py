"""Boundaries and neighbours: the bundled US counties, or the user's own."""

from cureport.geography.atlas import Atlas
from cureport.geography.counties import county_atlas
from cureport.geography.loading import load_atlas

__all__ = ["Atlas", "county_atlas", "load_atlas"]
