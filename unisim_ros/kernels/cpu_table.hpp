// What the CPU launcher knows of a kernel.
#pragma once

struct CpuKernel {
  const char* name;
  int cost;
  long long (*count)(const void* sim, long long argument);
  void (*run)(const void* sim, long long argument, long long begin, long long end);
};

// The kernels as compiled for one instruction set.
struct CpuTable {
  const CpuKernel* kernels;
  int count;
  long long block, sim_size;
  bool (*running)(const void* sim);
};
