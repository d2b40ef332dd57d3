// The CUDA launcher: one entry point per kernel. A launch of any size does all the elements, since
// only the device knows how many there are.
//
// backends/variants.py defines three macros before this text. KERNELS lists the kernels to compile,
// HEADER has their definitions, and CONSTANTS lists the options of Sim whose values are known.
// It may define UNROLL_LOOPS and SENSOR_WORDS too.
#define Sim SimFields
#include "data/sim.hpp"
#undef Sim

// Each constant hides the field of its name, so kernels read `s.any_motion` as they do on the CPU.
#define HIDE_FIELD(name, value) static constexpr i64 name = value;
struct Sim : SimFields {
  CONSTANTS(HIDE_FIELD)
};

// NVRTC unrolls loops of unknown length, and has no option against that. Here they are mostly short
// and differ from thread to thread, so it only doubles the time to compile, and takes registers.
#if defined(__CUDACC_RTC__) && !defined(UNROLL_LOOPS)
#define for _Pragma("unroll 1") for
#endif

#include HEADER
#ifdef SENSOR_WORDS  // for a kernel that reads no sensor, and compiles sooner without their headers
struct SimWithSensors : Sim {
  i64 unread[SENSOR_WORDS];
};
#else
#include "sensors/list.hpp"
#endif

#if __CUDACC_VER_MAJOR__ >= 12 && __CUDA_ARCH__ >= 700
#define BY_VALUE const __grid_constant__  // spares each thread a copy of its own
#else
#define BY_VALUE const
#endif

template <class Kernel>
FN void run_elements(const Sim& s, i64 argument) {
  const i64 count = Kernel::count(s, argument), stride = i64(gridDim.x) * blockDim.x;
  for (i64 i = i64(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += stride)
    Kernel::run(s, argument, i, i + 1);
}

#define ENTRY_POINT(name)                                                             \
  extern "C" __global__ void unisim_##name(BY_VALUE SimWithSensors s, i64 argument) { \
    run_elements<name>(s, argument);                                                  \
  }
KERNELS(ENTRY_POINT)
