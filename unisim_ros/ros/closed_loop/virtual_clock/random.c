// Random numbers that follow the run's seed, and the identifiers that DDS makes of them.
#include "turns.h"

#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

// SplitMix64. It seeds Python's `random`, its hashes and NumPy's generators.
EXPORT ssize_t getrandom(void* buffer, size_t size, unsigned flags) {
  if (!has_turn()) return REAL(getrandom)(buffer, size, flags);
  for (size_t at = 0; at < size; at += 8) {
    uint64_t bits = run.shared->random += 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
    bits ^= bits >> 31;
    memcpy((char*)buffer + at, &bits, size - at < 8 ? size - at : 8);
  }
  return (ssize_t)size;
}

static ssize_t read_random(void* unused, char* buffer, size_t size) {
  (void)unused;
  return getrandom(buffer, size, 0);
}

// Cyclone DDS makes its identifiers of these numbers, and its delays in discovery of those.
EXPORT FILE* fopen(const char* path, const char* mode) {
  if (!path || strcmp(path, "/dev/urandom") || mode[0] != 'r' || !has_turn())
    return REAL(fopen)(path, mode);
  return fopencookie(NULL, "r", (cookie_io_functions_t){.read = read_random});
}

// A number of std::random_device, by its name in libstdc++'s ABI. It would ask the processor.
EXPORT unsigned _ZNSt13random_device9_M_getvalEv(void* device) {
  (void)device;
  unsigned number = 0;
  while (getrandom(&number, sizeof number, 0) < 0 && errno == EINTR) continue;
  return number;
}
