// This folder's kernels, one a line as in kernels.hpp.
#pragma once
#include "racing/dynamics.hpp"
#include "racing/racer.hpp"
#include "racing/timing.hpp"

#define EACH_RACING_KERNEL(KERNEL) \
  KERNEL(drive_racers)             \
  KERNEL(move_vehicles)            \
  KERNEL(meter_energy)             \
  KERNEL(time_laps)
