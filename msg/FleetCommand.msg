# Velocities for any number of agents, each in its body frame. The arrays are equally long.
uint64 step         # the step of the state that this answers; only lockstep reads it
int64[] id
float64[] v         # m/s, forward
float64[] omega     # rad/s, counter-clockwise
float64[] lateral   # m/s, leftward; may be empty, and a unicycle ignores it
float64[] vertical  # m/s, upward; may be empty, and a unicycle ignores it
