"""Tasks for robots and walks for people, which the host hands out as goals between steps."""
