# Some inputs, then at most one step, and how things stood afterwards.
uint64 sequence  # counts the entries of unisim/recording/steps from 1, so a gap shows a loss;
                 # a snapshot has the number of the entry that it follows
uint64 tick      # steps taken so far, counting on through resets
uint64 step      # the simulation's own count, which a reset may put back
bool stepped     # false where inputs were applied while time stood still
string checksum
RecordingItem[] inputs    # in the order applied; a reader must know every kind
RecordingItem[] contents  # a reader skips the kinds that it does not know
