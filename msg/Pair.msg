# Two bodies by id, with a < b. A wall is -1.
int64 a
int64 b
