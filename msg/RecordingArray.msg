# An array of any shape, in row-major order. At most one of the last three fields has entries.
string name
string dtype  # NumPy's name for it, such as float64, int64 or bool, or str
uint64[] shape
float64[] reals
int64[] integers  # also booleans; the bits of a uint64 are kept
string[] texts
