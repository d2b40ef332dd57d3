// The way to an agent's goal.
#pragma once
#include "walls.hpp"

// The point to head for, from p.
FN Vec waypoint(const Sim&, i64, Vec, Vec goal) { return goal; }
