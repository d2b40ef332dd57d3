"""The `unisim` command, which needs no ROS."""
