"""The ROS 2 front end: the only part of the package that imports rclpy."""
