# Raw actions for any number of agents: what each one's motion model takes, with no controller.
uint64 step        # the step of the state that this answers; only lockstep reads it
int64[] id
float64[] actions  # a row for each id, one after another: 2 numbers each, or 4 with a drone among them
