"""Triggers and plugins: what acts on a world between its steps, through ordinary inputs."""
