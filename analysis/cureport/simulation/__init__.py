"""Simulation studies, and simulation-based calibration of the models. Every patient here is synthetic."""
