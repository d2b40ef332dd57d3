# Something that happened to one body, or between two. Among ids, -1 is a wall and -2 nobody.
int64 a
int64 b
float64 time               # s of simulated time
uint64 step
geometry_msgs/Point point  # in the frame map
float64 value              # depends on the kind
string kind                # skip the kinds you do not know: releases may add more
string cause
string name_a
string name_b
