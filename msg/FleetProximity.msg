# How near each agent is to trouble, in id order. Among ids, -1 is a wall and -2 nobody.
std_msgs/Header header
uint64 step
int64[] id
float64[] clearance          # m to the nearest body; infinite with none in range
int64[] nearest
float64[] time_to_collision  # s, if all keep their velocities; infinite if none is on course
int64[] threat
