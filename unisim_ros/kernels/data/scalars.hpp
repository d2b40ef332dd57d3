// The scalar types of all columns and kernels.
#pragma once

using real = double;
using f32 = float;
using byte = unsigned char;
using i32 = int;
using i64 = long long;
using u64 = unsigned long long;
