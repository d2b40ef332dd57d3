// Laser scans.
#pragma once
#include "index.hpp"
#include "shapes.hpp"
