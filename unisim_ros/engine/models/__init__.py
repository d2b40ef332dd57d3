"""Motion models beyond the plain unicycle."""
