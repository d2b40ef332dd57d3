"""ROS messages as bytes, made without ROS: the node publishes them and recordings store them."""
