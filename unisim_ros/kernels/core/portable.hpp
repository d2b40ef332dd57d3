// What differs between the CPU and CUDA: qualifiers, atomics and the size of a block of work.
//
// FN marks a function that is always inlined. NOINLINE_FN marks a rare or large one, which would
// otherwise slow the common case or the build. VECTORISE asks for SIMD code for the next loop, and
// VECTORISE_ANY does so for a loop that also ORs into a flag.
#pragma once
#include "data/scalars.hpp"

#ifdef __CUDACC__
#define FN __device__ __forceinline__
#define NOINLINE_FN inline __device__ __noinline__
#define VECTORISE
#define VECTORISE_ANY(flag)
constexpr int BLOCK = 1;
constexpr int LANES = 1;

FN void prefetch(const void*) {}
FN u64 bits_of(real x) { return __double_as_longlong(x); }
FN real real_of(u64 bits) { return __longlong_as_double(bits); }
FN u64 word_at(const void* record, int k) { return ((const u64*)record)[k]; }
FN int count_bits(u64 bits) { return __popcll(bits); }
FN int lowest_bit(u64 bits) { return __ffsll(bits) - 1; }
FN i32 atomic_add(i32* at, i32 n) { return atomicAdd(at, n); }
FN i64 atomic_add(i64* at, i64 n) { return atomicAdd((u64*)at, (u64)n); }
FN u64 atomic_swap_if(u64* at, u64 expected, u64 next) { return atomicCAS(at, expected, next); }
template <class T>
FN T shared_load(const T* at) {
  return *(const volatile T*)at;
}
template <class T>
FN void shared_store(T* at, T value) {
  *(volatile T*)at = value;
}
#else
#define FN inline __attribute__((always_inline))
#define NOINLINE_FN inline __attribute__((noinline))
#define UNISIM_PRAGMA(text) _Pragma(#text)
#define VECTORISE UNISIM_PRAGMA(omp simd)
#define VECTORISE_ANY(flag) UNISIM_PRAGMA(omp simd reduction(| : flag))
constexpr int BLOCK = 256;
// Short lists are padded to a multiple of this, so that their loops vectorise.
constexpr int LANES = 8;

// Without the empty statement, GCC drops calls to a function that only prefetches.
FN void prefetch(const void* at) {
  __builtin_prefetch(at);
  asm volatile("");
}
FN real sqrt(real x) { return __builtin_sqrt(x); }
FN real fabs(real x) { return __builtin_fabs(x); }
FN u64 bits_of(real x) {
  u64 bits;
  __builtin_memcpy(&bits, &x, 8);
  return bits;
}
FN real real_of(u64 bits) {
  real x;
  __builtin_memcpy(&x, &bits, 8);
  return x;
}
FN u64 word_at(const void* record, int k) {
  u64 word;
  __builtin_memcpy(&word, (const char*)record + 8 * k, 8);
  return word;
}
FN int count_bits(u64 bits) { return __builtin_popcountll(bits); }
FN int lowest_bit(u64 bits) { return __builtin_ctzll(bits); }
FN i32 atomic_add(i32* at, i32 n) { return __atomic_fetch_add(at, n, __ATOMIC_RELAXED); }
FN i64 atomic_add(i64* at, i64 n) { return __atomic_fetch_add(at, n, __ATOMIC_RELAXED); }
FN u64 atomic_swap_if(u64* at, u64 expected, u64 next) {
  __atomic_compare_exchange_n(at, &expected, next, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}
template <class T>
FN T shared_load(const T* at) {
  T value;
  __atomic_load(at, &value, __ATOMIC_RELAXED);
  return value;
}
template <class T>
FN void shared_store(T* at, T value) {
  __atomic_store(at, &value, __ATOMIC_RELAXED);
}
#endif

// Replaces *at with change(*at), whatever other threads do meanwhile. Every use is a minimum, a
// maximum or a union, so the result does not depend on who comes first.
template <class Change>
FN void atomic_update(u64* at, Change change) {
  u64 seen = shared_load(at);
  for (u64 next; (next = change(seen)) != seen;) {
    const u64 before = atomic_swap_if(at, seen, next);
    if (before == seen) return;
    seen = before;
  }
}
FN void atomic_min(u64* at, u64 value) {
  atomic_update(at, [=](u64 old) { return value < old ? value : old; });
}
FN void atomic_or(u64* at, u64 bits) {
  atomic_update(at, [=](u64 old) { return old | bits; });
}
FN void atomic_min(real* at, real value) {
  const real x = value + 0.0;  // -0 and 0 must not race
  atomic_update((u64*)at, [=](u64 old) { return x < real_of(old) ? bits_of(x) : old; });
}
FN void atomic_max(real* at, real value) {
  atomic_update((u64*)at, [=](u64 old) { return value > real_of(old) ? bits_of(value) : old; });
}
