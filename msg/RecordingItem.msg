# One input, state, snapshot or other part of a recording.
string kind
string json  # an object, or empty
RecordingArray[] arrays
