"""The paths that agents plan for themselves."""
