"""Reproducibility packages: making one from a build, and checking one. docs/packages.md describes them."""

from cureport.archive.packing import package
from cureport.archive.verifying import Verification, verify

__all__ = ["Verification", "package", "verify"]
