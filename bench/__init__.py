"""Measurements of the simulator beside its peers."""
