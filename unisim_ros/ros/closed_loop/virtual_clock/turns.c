// The scheduler. Whichever thread gives up the turn chooses the next one.
#include "turns.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_EVENTS = 1024, MAX_CATCH_UP = 250000000 };
// A thread that polls gets this many answers at one instant. It then has to sleep for each, and
// for twice as long each time, or it would hold the clock still.
enum { FREE_POLLS = 16, SHORTEST_NAP = 1000, LONGEST_NAP = 1000000 };

struct Run run;
_Thread_local struct Thread* self;
static _Thread_local int polls;
static _Thread_local int64_t polled_at;

#define EACH_THREAD(t, shared) \
  for (struct Thread* t = (shared)->threads; t < (shared)->threads + (shared)->used; ++t)

static void make_ready(struct Shared* s, struct Thread* t, enum Waking why) {
  t->state = READY, t->waking = why, t->order = ++s->orders;
}

static void end_wait(struct Shared* s, struct Thread* t) {
  if (t->address) --s->waiters[bucket_of(t->address)];
  t->address = 0, t->passed_over = 0;
}

struct Process* process_of(struct Run in, pid_t pid) {
  for (int k = 0; k < MAX_PROCESSES; ++k)
    if (in.shared->processes[k].pid == pid) return &in.shared->processes[k];
  return NULL;
}

// A new thread of this process, which is ready. NULL if the table is full.
struct Thread* admit(struct Run in, pid_t pid) {
  struct Shared* s = in.shared;
  if (!process_of(in, pid)) {
    struct Process* process = process_of(in, 0);
    if (!process) return NULL;
    *process = (struct Process){.pid = pid};
  }
  struct Thread* t = s->threads;
  while (t < s->threads + s->used && t->state != FREE) ++t;
  if (t == s->threads + MAX_THREADS) return NULL;
  *t = (struct Thread){.pid = pid, .tid = pid};
  make_ready(s, t, WOKEN);
  if (t == s->threads + s->used) ++s->used;
  return t;
}

// Frees the threads of a process that has died, or that has begun another program.
void forget(struct Run in, pid_t pid, const struct Thread* except) {
  EACH_THREAD(t, in.shared) {
    if (t->state == FREE || t->pid != pid || t == except) continue;
    end_wait(in.shared, t);
    t->state = FREE;
  }
}

// What has happened outside the turns: deaths, signals, and what their handlers have released.
static void catch_up(struct Run in) {
  struct Shared* s = in.shared;
  for (struct Process* p = s->processes; p < s->processes + MAX_PROCESSES; ++p) {
    if (!p->pid || !p->gone) continue;
    forget(in, p->pid, NULL);
    if (!p->is_node) p->pid = 0;  // a node's entry waits for its exit status
  }
  EACH_THREAD(t, s) {
    if (t->state != PARKED) continue;
    if (atomic_exchange(&t->interrupted, false)) make_ready(s, t, INTERRUPTED);
    else if (t->wait == LOCK || t->wait == CHILD || t->wait == SIGNAL) make_ready(s, t, WOKEN);
  }
}

static bool waits_for(const struct Thread* t, const struct epoll_event* events, int count) {
  if (t->files > MAX_FILES) return true;
  for (int k = 0; k < count; ++k)
    for (int file = 0; file < t->files; ++file)
      if (t->inodes[file] == events[k].data.u64) return true;
  return false;
}

// In the table's order, which the kernel's order of the events does not change.
static bool wake_readers(struct Run in) {
  static struct epoll_event events[MAX_EVENTS];
  const int count = REAL(epoll_wait)(in.events, events, MAX_EVENTS, 0);
  if (count <= 0) return false;
  EACH_THREAD(t, in.shared)
  if (t->state == PARKED && t->wait == FILES && waits_for(t, events, count))
    make_ready(in.shared, t, WOKEN);
  return true;
}

static void hold_back(struct Shared* s, int64_t step) {
  struct timespec time;
  REAL(clock_gettime)(CLOCK_MONOTONIC, &time);
  const int64_t earliest = time.tv_sec * SECOND + time.tv_nsec - MAX_CATCH_UP;
  s->paced_until = (s->paced_until > earliest ? s->paced_until : earliest) + step;
  time = (struct timespec){s->paced_until / SECOND, s->paced_until % SECOND};
  REAL(clock_nanosleep)(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static struct Thread* next_thread(struct Run in) {
  struct Shared* s = in.shared;
  for (;;) {
    if (s->poked && atomic_exchange(&s->poked, false)) catch_up(in);
    struct Thread *ready = NULL, *due = NULL;
    EACH_THREAD(t, s) {
      if (t->state == READY && (!ready || t->order < ready->order)) ready = t;
      if (t->state != PARKED || t->deadline == FOREVER) continue;
      const bool ties = due && t->deadline == due->deadline && t->order < due->order;
      if (!due || t->deadline < due->deadline || ties) due = t;
    }
    if (ready) return ready;
    if (wake_readers(in)) continue;
    if (!due) return NULL;
    if (s->paced) hold_back(s, due->deadline - s->now);
    s->now = due->deadline;
    make_ready(s, due, TIMED_OUT);
    return due;
  }
}

void pass_turn(struct Run in) {
  struct Thread* next = next_thread(in);
  ++in.shared->turns;
  if (!next) {
    in.shared->owner = NOBODY;
    return;
  }
  end_wait(in.shared, next);
  next->state = RUNNING;
  in.shared->owner = (int32_t)(next - in.shared->threads);
  next->go = 1;
  if (next != self) REAL(syscall)(SYS_futex, &next->go, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void await_turn(struct Thread* thread) {
  struct Shared* s = run.shared;
  while (!thread->go) {
    if (REAL(syscall)(SYS_futex, &thread->go, FUTEX_WAIT, 0, NULL, NULL, 0) && errno == EINTR) {
      thread->interrupted = true;
      poke();
    }
  }
  // A thread that exits goes on to free memory, which would change what malloc gives to others.
  if (s->leaving_tid && s->leaving_pid == thread->pid)
    while (!REAL(syscall)(SYS_tgkill, s->leaving_pid, s->leaving_tid, 0)) REAL(sched_yield)();
  if (s->leaving_pid == thread->pid) s->leaving_pid = s->leaving_tid = 0;
}

static void switch_threads(void) {
  const int error = errno;
  self->go = 0;
  pass_turn(run);
  await_turn(self);
  errno = error;
}

// The caller has the turn, and tries again what it waits for once this returns.
enum Waking park(enum Wait wait, const void* address, int64_t deadline) {
  struct Shared* s = run.shared;
  const bool is_poll = deadline <= s->now;
  if (is_poll) {
    polls = polled_at == s->now ? polls + 1 : 1;
    polled_at = s->now;
    if (polls <= FREE_POLLS) return TIMED_OUT;
    const int64_t nap = (int64_t)SHORTEST_NAP << (polls < 2 * FREE_POLLS ? polls - FREE_POLLS : 16);
    deadline = s->now + (nap < LONGEST_NAP ? nap : LONGEST_NAP);
  } else if (deadline != FOREVER) {
    ++deadline;  // some loops wait again unless the clock is beyond their deadline
  }
  self->state = PARKED, self->wait = wait, self->order = ++s->orders;
  self->address = (uintptr_t)address, self->deadline = deadline;
  self->in_shared_memory = wait == LOCK && is_shared(address);
  if (address) ++s->waiters[bucket_of(self->address)];
  switch_threads();
  if (is_poll) polled_at = s->now;
  return atomic_exchange(&self->interrupted, false) ? INTERRUPTED : self->waking;
}

// Those that have waited longest. Shared memory has another address in each process, so there all
// with the same offset in a page are woken, and find out for themselves. Private locks must not be:
// their offsets vary with the lengths of strings, and the order of the threads would too.
int wake(enum Wait wait, const void* address, int most) {
  struct Shared* s = run.shared;
  int woken = 0;
  for (; woken < most && may_have_waiters(address); ++woken) {
    struct Thread* first = NULL;
    EACH_THREAD(t, s) {
      if (t->state != PARKED || t->wait != wait) continue;
      const uintptr_t difference = t->address ^ (uintptr_t)address;
      if (t->pid != self->pid) {
        if (t->in_shared_memory && wait == LOCK && difference % PAGE == 0 && is_shared(address))
          make_ready(s, t, WOKEN);
      } else if (!difference && (!first || t->order < first->order)) {
        first = t;
      }
    }
    if (!first) break;
    make_ready(s, first, WOKEN);
  }
  return woken;
}

// Counts a signal for the threads that this condition has woken and that have yet to run. Returns
// the highest count.
int pass_over(const void* condition) {
  int most = 0;
  EACH_THREAD(t, run.shared) {
    if (t->state != READY || t->pid != self->pid || t->address != (uintptr_t)condition) continue;
    if (++t->passed_over > most) most = t->passed_over;
  }
  return most;
}

// Lets the others run, those with something to read included.
void yield(void) {
  const int error = errno;
  wake_readers(run);
  make_ready(run.shared, self, WOKEN);
  errno = error;
  switch_threads();
}

void poke(void) {
  if (run.shared) run.shared->poked = true;
}
