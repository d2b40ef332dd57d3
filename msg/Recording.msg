# Consecutive entries of the recording of one run. This type and its parts never change:
# a later release adds kinds of item and names of array instead.
uint32 format_version
uint64 run  # a random number, which tells apart the runs in one bag
RecordingEntry[] entries
