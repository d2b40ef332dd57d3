"""Notices agents that will not arrive: those that are stuck, and goals that are unreachable."""
