// Which of a process's memory is shared, since a lock there may be released by another process.
#include "turns.h"

#include <sys/mman.h>

enum { MAX_MAPPINGS = 4096 };  // beyond these, all memory counts as shared

static struct Mapping {
  uintptr_t begin, end;
} mappings[MAX_MAPPINGS];
static _Atomic int count;

bool is_shared(const void* address) {
  if (count > MAX_MAPPINGS) return true;
  for (int k = 0; k < count; ++k)
    if (mappings[k].begin <= (uintptr_t)address && (uintptr_t)address < mappings[k].end)
      return true;
  return false;
}

void note_shared(const void* begin, size_t size) {
  if (count > MAX_MAPPINGS) return;
  int k = 0;
  while (k < count && mappings[k].end && mappings[k].begin != (uintptr_t)begin) ++k;
  if (k == count) k = count++;
  if (k < MAX_MAPPINGS) mappings[k] = (struct Mapping){(uintptr_t)begin, (uintptr_t)begin + size};
}

static void* mapped(void* begin, size_t size, int flags) {
  if (begin != MAP_FAILED && flags & MAP_SHARED) note_shared(begin, size);
  return begin;
}

EXPORT void* mmap(void* at, size_t size, int access, int flags, int file, off_t offset) {
  return mapped(REAL(mmap)(at, size, access, flags, file, offset), size, flags);
}

EXPORT void* mmap64(void* at, size_t size, int access, int flags, int file, off64_t offset) {
  return mapped(REAL(mmap64)(at, size, access, flags, file, offset), size, flags);
}

EXPORT int munmap(void* begin, size_t size) {
  for (int k = 0; k < count && k < MAX_MAPPINGS; ++k)
    if (mappings[k].begin == (uintptr_t)begin) mappings[k].end = 0;
  return REAL(munmap)(begin, size);
}
