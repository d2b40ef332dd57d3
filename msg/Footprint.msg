# The convex outline of one agent, counter-clockwise, in its body frame.
int64 id
float64[] x  # m, forward
float64[] y  # m, leftward
