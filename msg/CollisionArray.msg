# The contacts that began in one step, earliest first.
std_msgs/Header header
uint64 step
uint64 sequence  # counts the messages of this topic from 1, so a gap shows a loss
uint32 resets    # how often the simulation had been reset or restored
Collision[] collisions
