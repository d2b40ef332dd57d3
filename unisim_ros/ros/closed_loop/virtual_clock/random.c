// Random numbers that follow the run's seed, and the identifiers that DDS makes of them.
#include "turns.h"

#include <link.h>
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

static int is_in_fast_dds(struct dl_phdr_info* library, size_t size, void* address) {
  (void)size;
  if (!strstr(library->dlpi_name, "/libfastrtps") && !strstr(library->dlpi_name, "/libfastdds"))
    return false;
  for (const ElfW(Phdr)* part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum;
       ++part)
    if (part->p_type == PT_LOAD &&
        (uintptr_t)address - (library->dlpi_addr + part->p_vaddr) < part->p_memsz)
      return true;
  return false;
}

// Fast DDS orders its peers by the lowest byte of their process ids, so it gets the process's place
// in the run there. The rest keeps the names of its shared memory unique, and has ten digits.
EXPORT pid_t getpid(void) {
  const pid_t pid = REAL(getpid)();
  if (!run.shared || !dl_iterate_phdr(is_in_fast_dds, __builtin_return_address(0))) return pid;
  const struct Process* own = process_of(run, pid);
  return own ? 1 << 30 | pid << 8 | (own - run.shared->processes) % 256 : pid;
}
