// The virtual clock: a library that is preloaded into every program of a repeatable run.
//
// All their threads take turns, so only one runs at a time. A call that would block is tried
// without blocking, and if it cannot finish, its thread parks and the turn passes to the thread
// that has been ready for longest. When none is ready, time jumps to the earliest deadline.
// Computing takes no time, so the order of events does not depend on the machine's load.
//
// The table below is shared by all the processes. Only the thread that has the turn may write to
// it, except for the atomic fields.
#pragma once
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define EXPORT __attribute__((visibility("default")))

// The C library's function of that name. All are looked up as a process joins: dlsym takes a lock
// that a thread may hold while it is parked in a library's constructor.
struct Real {
  const char* name;
  void* function;
};
#define REAL(wanted)                                                            \
  (__extension__({                                                              \
    static struct Real real                                                     \
        __attribute__((section("reals"), aligned(16), used)) = {#wanted, NULL}; \
    if (!real.function) real.function = dlsym(RTLD_NEXT, #wanted);              \
    (__typeof__(&wanted))real.function;                                         \
  }))

enum { MAX_THREADS = 4096, MAX_PROCESSES = 512, MAX_FILES = 8, NAME_LENGTH = 200, NOBODY = -1 };

enum { PAGE = 4096 };

// Times are in ns on the monotonic clock.
#define SECOND 1000000000LL
#define FOREVER INT64_MAX
#define START (1000 * SECOND)
#define EPOCH (1735689600 * SECOND - START)  // added for the calendar, which starts on 2025-01-01

enum State { FREE, READY, RUNNING, PARKED };
// What a parked thread waits for, besides its deadline.
enum Wait { NOTHING, LOCK, CONDITION, FILES, CHILD, SIGNAL };
enum Waking { WOKEN, TIMED_OUT, INTERRUPTED };

struct Thread {
  _Atomic int32_t go;        // a futex: 1 once it has the turn
  _Atomic bool interrupted;  // a signal's handler has run in it while it was parked
  uint8_t state, wait, waking;
  pid_t pid, tid;
  uint64_t order;  // when it became ready or parked
  int64_t deadline;
  uintptr_t address;
  pthread_t handle;
  bool in_shared_memory;  // the lock at `address`
  int passed_over;        // signals of its condition since that woke it
  int files;              // how many it waits for; above MAX_FILES, any file wakes it
  ino_t inodes[MAX_FILES];
};

struct Process {
  pid_t pid;
  _Atomic bool gone;
  bool is_node;  // it has sent a datagram
  char name[NAME_LENGTH];
};

struct Shared {
  _Atomic int64_t now;
  _Atomic int32_t owner;   // the thread that has the turn. The supervisor has it for NOBODY.
  _Atomic uint64_t turns;  // counts every entry into a wait, as a sign of life
  _Atomic bool poked;      // something has happened outside the turns
  _Atomic bool spawning;   // a new process must wait until it has been admitted
  _Atomic pid_t stray;     // the latest process that has come without being admitted
  _Atomic int64_t stray_since;
  uint64_t orders, random;
  cpu_set_t processors;            // the supervisor's
  bool paced;                      // time is to pass no faster than real time
  int64_t paced_until;             // the real time at which `now` was due
  int used;                        // threads, with gaps
  pid_t leaving_pid, leaving_tid;  // a thread that has passed the turn on as it exits
  int crash_status;
  char crashed[NAME_LENGTH], unsupported[NAME_LENGTH], cause[NAME_LENGTH];
  // By `bucket_of` an address: the threads that have parked for it, and have not run since.
  uint16_t waiters[PAGE / 8];
  struct Process processes[MAX_PROCESSES];
  struct Thread threads[MAX_THREADS];
};

// A process's way into the run.
struct Run {
  struct Shared* shared;
  int events;  // an epoll instance that all processes share, with the files that threads wait for
};

extern struct Run run;
extern _Thread_local struct Thread* self __attribute__((tls_model("initial-exec")));

// turns.c
struct Thread* admit(struct Run in, pid_t pid);
void forget(struct Run in, pid_t pid, const struct Thread* except);
struct Process* process_of(struct Run in, pid_t pid);
void pass_turn(struct Run in);
void await_turn(struct Thread* thread);
enum Waking park(enum Wait wait, const void* address, int64_t deadline);
int pass_over(const void* condition);
int wake(enum Wait wait, const void* address, int most);
void yield(void);
void poke(void);

// mappings.c
void note_shared(const void* begin, size_t size);
bool is_shared(const void* address);

// processes.c
void join_run(void);
void refuse(const char* cause);
extern bool has_tried_to_join;

// time.c
int64_t deadline_at(const struct timespec* when);
int64_t deadline_after(const struct timespec* duration);

static inline bool is_on_clock(void) {
  if (!has_tried_to_join) join_run();  // other libraries' constructors run before ours
  return run.shared != NULL;
}

// False in a signal's handler that interrupts a parked thread, and in the C library's own threads.
static inline bool has_turn(void) {
  return is_on_clock() && self && run.shared->owner == self - run.shared->threads && self->go;
}

static inline int bucket_of(uintptr_t address) { return address % PAGE / 8; }

// Most locks are released with no waiter, and need no look through the table.
static inline bool may_have_waiters(const void* address) {
  return run.shared->waiters[bucket_of((uintptr_t)address)];
}

static inline int fail(int error) {
  errno = error;
  return -1;
}
