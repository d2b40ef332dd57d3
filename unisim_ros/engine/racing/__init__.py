"""Vehicle dynamics and races."""
