// Just enough of CUDA to run cuda.cu on the host, one thread after another in a shuffled order.
#define __CUDACC__
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__

struct Dim {
  unsigned x;
};
static thread_local Dim gridDim, blockDim, blockIdx, threadIdx;

inline double sqrt(double x) { return __builtin_sqrt(x); }
inline double fabs(double x) { return __builtin_fabs(x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }

template <class T>
T atomicAdd(T* at, T n) {
  return (*at += n) - n;
}
template <class T>
T atomicCAS(T* at, T expected, T next) {
  const T old = *at;
  if (old == expected) *at = next;
  return old;
}
