"""The deterministic simulation: its data, the stages of a step, and queries."""
