# The standings of a race, leader first, and a forecast of its finish. Empty without a race.
std_msgs/Header header
uint64 step
int64[] id
string[] name
uint32[] position              # from 1
int32[] laps                   # completed
float64[] progress             # m along the track
float64[] gap                  # s behind the leader, estimated
float64[] last_lap             # s; like the next two, NaN until there is one
float64[] best_lap             # s
float64[] finish_time          # s of simulated time
float64[] win_probability
float64[] expected_position
float64[] expected_finish_time # s of simulated time
