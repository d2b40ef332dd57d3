// Every sensor. A sensor is one header in this folder. It ends with a macro that names its kernels
// and, if it has columns of its own, their struct. To add a sensor, include its header here and
// list that macro.
//
// The struct keeps to the plain forms of data/sim.hpp. Kernels reach it with `sensor_data`, and
// Python by its name in lower case: Lidars::ranges is the buffer "lidars.ranges".
#pragma once
#include "sensors/goal_task.hpp"
#include "sensors/imu.hpp"
#include "sensors/lidar.hpp"
#include "sensors/odometry.hpp"

#define EACH_SENSOR(DATA, KERNEL) \
  LIDAR(DATA, KERNEL)             \
  GOAL_TASK(DATA, KERNEL)         \
  IMU(DATA, KERNEL)               \
  ODOMETRY(DATA, KERNEL)

#define SKIP(name)
#define AS_BASE(name) , name

// What a launch is really given. Sim comes first, and then each sensor's struct.
struct SimWithSensors : Sim EACH_SENSOR(AS_BASE, SKIP) {};

// `s` must be the Sim that the kernel was given, and not a copy of it.
template <class Data>
FN const Data& sensor_data(const Sim& s) {
  return static_cast<const SimWithSensors&>(s);
}
