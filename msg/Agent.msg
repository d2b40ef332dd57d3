# A disc in a first-collision query.
int64 id
float64 x       # m
float64 y       # m
float64 theta   # rad, counter-clockwise from +x
float64 radius  # m
