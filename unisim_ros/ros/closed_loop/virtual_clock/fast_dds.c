// What Fast DDS shares with the rest of the machine: process ids, ports and shared memory.
#include "turns.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CALLER __builtin_return_address(0)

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

// It orders its peers by the lowest byte of their process ids, so it gets the process's place in
// the run there. The rest keeps the names of its shared memory unique, and has ten digits.
EXPORT pid_t getpid(void) {
  const pid_t pid = REAL(getpid)();
  if (!run.shared || !dl_iterate_phdr(is_in_fast_dds, CALLER)) return pid;
  const struct Process* own = process_of(run, pid);
  return own ? 1 << 30 | pid << 8 | (own - run.shared->processes) % 256 : pid;
}

// ROS loads Fast DDS with dlopen, so it can be found only through a library that depends on it.
static void* next_definition(const char* symbol, void* caller) {
  void* function = dlsym(RTLD_NEXT, symbol);
  Dl_info library;
  if (!function && dladdr(caller, &library))
    function = dlsym(dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD), symbol);
  return function;
}

// ROS asks for a port of its own for the topic of its graph, unless it finds this property set.
// Fast DDS takes such ports from 7000 up in every domain, where other programs' messages and locks
// would reach the run. So ROS is told that it is set, and the topic uses the domain's ports.
// This is PropertyPolicyHelper::find_property, whose `name` is a std::string.
#define FIND_PROPERTY(symbol)                                             \
  EXPORT const void* symbol(void* policy, const char* const* name) {      \
    static __typeof__(&symbol) real;                                      \
    if (run.shared && !strcmp(*name, "fastdds.unique_network_flows") &&   \
        !dl_iterate_phdr(is_in_fast_dds, CALLER))                         \
      return name;                                                        \
    if (!real) real = (__typeof__(real))next_definition(#symbol, CALLER); \
    return real(policy, name);                                            \
  }
// In Fast DDS 2, and in 3.
FIND_PROPERTY(
    _ZN8eprosima8fastrtps4rtps20PropertyPolicyHelper13find_propertyERNS1_14PropertyPolicyERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)
FIND_PROPERTY(
    _ZN8eprosima7fastdds4rtps20PropertyPolicyHelper13find_propertyERNS1_14PropertyPolicyERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)

// It leaves its shared memory behind when it is killed, so guardian.py is given the names.
EXPORT int shm_open(const char* name, int flags, mode_t mode) {
  const int file = REAL(shm_open)(name, flags, mode);
  const char *folder = getenv("UNISIM_RUN"), *bare = name + (name[0] == '/');
  const bool of_fast_dds = !strncmp(bare, "fastrtps_", 9) || !strncmp(bare, "fastdds_", 8);
  if (file >= 0 && flags & O_EXCL && of_fast_dds && folder) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/segments", folder);
    const int list = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (list >= 0) dprintf(list, "%s\n", bare), close(list);
  }
  return file;
}
