// The CPU launcher: runs a list of kernels many times in one call from Python.
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "cpu_table.hpp"
#include "cpu_threads.hpp"

#define EXPORT extern "C" __attribute__((visibility("default")))

extern const CpuTable baseline_table;
#ifdef UNISIM_X86
extern const CpuTable avx2_table, avx512_table;
#endif

namespace {
using i64 = long long;

constexpr i64 WORK_PER_THREAD = 50000;  // ns; less does not pay for waking a thread

thread_local std::unique_ptr<Team> team;
// Threads do not survive a fork, so a child abandons its parent's team and starts another.
[[maybe_unused]] const int watching_forks =
    pthread_atfork(nullptr, nullptr, [] { (void)team.release(); });

void launch(const CpuKernel& kernel, const void* sim, i64 argument, i64 block, i64 most_threads) {
  const i64 count = kernel.count(sim, argument);
  const int threads = int(std::min(most_threads, count * kernel.cost / WORK_PER_THREAD));
  if (threads > 1 && !team) team = std::make_unique<Team>();
  if (threads < 2 || team->resting()) {
    for (i64 begin = 0; begin < count; begin += block)
      kernel.run(sim, argument, begin, std::min(begin + block, count));
    return;
  }
  block = std::clamp(count / (8 * threads), 1LL, block);
  const i64 blocks = (count + block - 1) / block;
  // Each thread does a part of its own, which its cache may still hold, and then helps with the
  // next.
  struct alignas(64) Part {
    std::atomic<i64> taken{0};
  };
  std::vector<Part> parts(threads);
  const i64 each = (blocks + threads - 1) / threads;
  team->share(threads, blocks, [&](int own) {
    i64 done = 0;
    for (int turn = 0; turn < threads; ++turn) {
      const int part = (own + turn) % threads;
      const i64 last = std::min((part + 1) * each, blocks);
      for (i64 k;
           (k = part * each + parts[part].taken.fetch_add(1, std::memory_order_relaxed)) < last;)
        kernel.run(sim, argument, k * block, std::min((k + 1) * block, count)), ++done;
    }
    return done;
  });
}
}  // namespace

// The table for vectors of that many bits, or null if this processor has none. All have 128.
EXPORT const CpuTable* unisim_table(int bits) {
#ifdef UNISIM_X86
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (bits == 256 && avx2) return &avx2_table;
  if (bits == 512 && avx2 && avx512) return &avx512_table;
#endif
  return bits == 128 ? &baseline_table : nullptr;
}

EXPORT const char* unisim_digests() { return UNISIM_DIGESTS; }

EXPORT i64 unisim_sim_size(const CpuTable* table) { return table->sim_size; }

EXPORT const char* unisim_kernel_name(const CpuTable* table, int k) {
  return k < table->count ? table->kernels[k].name : nullptr;
}

// `code` is a MotionModel.
EXPORT ModelReport unisim_report_model(const CpuTable* table, i64 code) {
  return table->report_model(code);
}

// `program` holds a kernel's number and its argument for each launch. Repeats alternate between the
// two Sims, whose `now` and `next` are exchanged.
EXPORT void unisim_run(const CpuTable* table, const void* even, const void* odd, const i64* program,
                       i64 launches, i64 repeats, i64 threads) {
  for (i64 repeat = 0; repeat < repeats && (repeat == 0 || table->running(even)); ++repeat)
    for (i64 k = 0; k < launches; ++k)
      launch(table->kernels[program[2 * k]], repeat & 1 ? odd : even, program[2 * k + 1],
             table->block, threads);
}
