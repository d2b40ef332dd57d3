# The beginning of one contact, with a < b. A wall is -1.
int64 a
int64 b
float64 time                  # s of simulated time at first touch
uint64 step
geometry_msgs/Point point     # where they touch, in the frame map
geometry_msgs/Vector3 normal  # unit vector from a to b
float64 closing_speed         # m/s along the normal
string name_a
string name_b
