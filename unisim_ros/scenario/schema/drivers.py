"""The names of the drivers, which choose an agent's velocity, and the groups that behave alike."""

from unisim_ros.backends import layout

DRIVERS = (*layout.names("Driver"), "plugin")
COMMANDED = ("command", "filter")  # those that follow commands from outside
TO_GOALS = ("suggestion", "fleet")  # those that drive to a goal by themselves
ON_LINES = ("lane", "route", "racer")  # those that heed no command, goal or suggestion
AVOIDING = ("filter", *TO_GOALS, "route")  # those that use avoidance
