// Mutexes, condition variables, semaphores and futexes. The locks themselves stay the C library's.
#include "turns.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <semaphore.h>
#include <stdarg.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

// rclpy's MultiThreadedExecutor loops without waiting until a worker has begun, and would keep the
// GIL from it. So a thread that keeps signalling one that it has woken gives way at its next
// unlock.
enum { PATIENCE = 4 };
static _Thread_local bool gives_way;

// Its waiter runs next, since Fast DDS spins while a thread is waiting for one of its locks.
static int released(const void* lock, int result) {
  if (!is_on_clock() || !(may_have_waiters(lock) || gives_way)) return result;
  if (!has_turn()) poke();
  else if (wake(LOCK, lock, INT_MAX) || gives_way) gives_way = false, yield();
  return result;
}

static void signal_waiters(pthread_cond_t* condition, int most) {
  if (!has_turn()) return poke();
  if (!may_have_waiters(condition)) return;
  if (!wake(CONDITION, condition, most) && pass_over(condition) >= PATIENCE) gives_way = true;
}

#define ACQUIRE(attempt, lock, when)                               \
  const int64_t deadline = deadline_at(when);                      \
  for (;;) {                                                       \
    const int error = REAL(attempt)(lock);                         \
    if (error != EBUSY) return error;                              \
    if (park(LOCK, lock, deadline) == TIMED_OUT) return ETIMEDOUT; \
  }

// The three ways to take a lock: with no limit, until a calendar time, and until a clock's time.
#define WAYS_TO_LOCK(Type, attempt, plain, timed, clocked)                       \
  EXPORT int plain(Type* lock) {                                                 \
    if (!has_turn()) return REAL(plain)(lock);                                   \
    ACQUIRE(attempt, lock, NULL)                                                 \
  }                                                                              \
  EXPORT int timed(Type* lock, const struct timespec* when) {                    \
    if (!has_turn()) return REAL(timed)(lock, when);                             \
    ACQUIRE(attempt, lock, when)                                                 \
  }                                                                              \
  EXPORT int clocked(Type* lock, clockid_t clock, const struct timespec* when) { \
    if (!has_turn()) return REAL(clocked)(lock, clock, when);                    \
    ACQUIRE(attempt, lock, when)                                                 \
  }

WAYS_TO_LOCK(pthread_mutex_t, pthread_mutex_trylock, pthread_mutex_lock, pthread_mutex_timedlock,
             pthread_mutex_clocklock)
WAYS_TO_LOCK(pthread_rwlock_t, pthread_rwlock_tryrdlock, pthread_rwlock_rdlock,
             pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock)
WAYS_TO_LOCK(pthread_rwlock_t, pthread_rwlock_trywrlock, pthread_rwlock_wrlock,
             pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock)

// Fast DDS tries again and again, and the lock's holder cannot run meanwhile.
EXPORT int pthread_mutex_trylock(pthread_mutex_t* lock) {
  const int error = REAL(pthread_mutex_trylock)(lock);
  if (error == EBUSY && has_turn()) sched_yield();
  return error;
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t* lock) {
  return released(lock, REAL(pthread_mutex_unlock)(lock));
}

EXPORT int pthread_rwlock_unlock(pthread_rwlock_t* lock) {
  return released(lock, REAL(pthread_rwlock_unlock)(lock));
}

EXPORT int pthread_condattr_setpshared(pthread_condattr_t* attributes, int shared) {
  if (shared && has_turn()) refuse("shares a condition variable with another process");
  return REAL(pthread_condattr_setpshared)(attributes, shared);
}

static int wait_for(pthread_cond_t* condition, pthread_mutex_t* lock, const struct timespec* when) {
  REAL(pthread_mutex_unlock)(lock);
  wake(LOCK, lock, INT_MAX);  // without giving way, or a signal could come before it has parked
  gives_way = false;
  const enum Waking waking = park(CONDITION, condition, deadline_at(when));
  const int error = pthread_mutex_lock(lock);
  return error ? error : waking == TIMED_OUT ? ETIMEDOUT : 0;
}

EXPORT int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* lock) {
  return has_turn() ? wait_for(condition, lock, NULL) : REAL(pthread_cond_wait)(condition, lock);
}

EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* lock,
                                  const struct timespec* when) {
  if (!has_turn()) return REAL(pthread_cond_timedwait)(condition, lock, when);
  return wait_for(condition, lock, when);
}

EXPORT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* lock, clockid_t clock,
                                  const struct timespec* when) {
  if (!has_turn()) return REAL(pthread_cond_clockwait)(condition, lock, clock, when);
  return wait_for(condition, lock, when);
}

EXPORT int pthread_cond_signal(pthread_cond_t* condition) {
  signal_waiters(condition, 1);
  return REAL(pthread_cond_signal)(condition);
}

EXPORT int pthread_cond_broadcast(pthread_cond_t* condition) {
  signal_waiters(condition, INT_MAX);
  return REAL(pthread_cond_broadcast)(condition);
}

static int take(sem_t* semaphore, const struct timespec* when) {
  const int64_t deadline = deadline_at(when);
  while (REAL(sem_trywait)(semaphore)) {
    if (errno != EAGAIN) return -1;
    const enum Waking waking = park(LOCK, semaphore, deadline);
    if (waking != WOKEN) return fail(waking == TIMED_OUT ? ETIMEDOUT : EINTR);
  }
  return 0;
}

EXPORT int sem_wait(sem_t* semaphore) {
  return has_turn() ? take(semaphore, NULL) : REAL(sem_wait)(semaphore);
}

EXPORT int sem_timedwait(sem_t* semaphore, const struct timespec* when) {
  return has_turn() ? take(semaphore, when) : REAL(sem_timedwait)(semaphore, when);
}

EXPORT int sem_clockwait(sem_t* semaphore, clockid_t clock, const struct timespec* when) {
  return has_turn() ? take(semaphore, when) : REAL(sem_clockwait)(semaphore, clock, when);
}

EXPORT int sem_post(sem_t* semaphore) { return released(semaphore, REAL(sem_post)(semaphore)); }

EXPORT sem_t* sem_open(const char* name, int flags, ...) {
  va_list more;
  va_start(more, flags);
  const mode_t mode = flags & O_CREAT ? va_arg(more, mode_t) : 0;
  const unsigned value = flags & O_CREAT ? va_arg(more, unsigned) : 0;
  va_end(more);
  sem_t* semaphore = REAL(sem_open)(name, flags, mode, value);
  if (semaphore != SEM_FAILED) note_shared(semaphore, sizeof *semaphore);
  return semaphore;
}

// A thread may park within an initialiser, and the C library's own wait for that is not ours.
struct Once {
  pthread_once_t* control;
  struct Once* next;
};
static struct Once* initialising;

static void end_once(struct Once* once) {
  struct Once** link = &initialising;
  while (*link != once) link = &(*link)->next;
  *link = once->next;
  wake(LOCK, once->control, INT_MAX);
}

static bool is_initialising(const pthread_once_t* control) {
  const struct Once* once = initialising;
  while (once && once->control != control) once = once->next;
  return once;
}

EXPORT int pthread_once(pthread_once_t* control, void (*initialise)(void)) {
  if (!has_turn()) return REAL(pthread_once)(control, initialise);
  while (is_initialising(control)) park(LOCK, control, FOREVER);
  struct Once once __attribute__((cleanup(end_once))) = {control, initialising};
  initialising = &once;
  return REAL(pthread_once)(control, initialise);
}

static long futex_wait(const uint32_t* word, uint32_t expected, int64_t deadline) {
  if (*word != expected) return fail(EAGAIN);
  const enum Waking waking = park(LOCK, word, deadline);
  return waking == WOKEN ? 0 : fail(waking == TIMED_OUT ? ETIMEDOUT : EINTR);
}

// C++'s futures and static initialisers, and Rust's locks, come this way.
EXPORT long syscall(long number, ...) {
  long a[6];
  va_list more;
  va_start(more, number);
  for (int k = 0; k < 6; ++k) a[k] = va_arg(more, long);
  va_end(more);
  if (number == SYS_getrandom) return getrandom((void*)a[0], (size_t)a[1], (unsigned)a[2]);
  if (number == SYS_clock_gettime) return clock_gettime((clockid_t)a[0], (struct timespec*)a[1]);
  if (number == SYS_futex && has_turn()) {
    const uint32_t* word = (uint32_t*)a[0];
    const struct timespec* time = (struct timespec*)a[3];
    switch (a[1] & FUTEX_CMD_MASK & INT_MAX) {
      case FUTEX_WAIT: return futex_wait(word, (uint32_t)a[2], deadline_after(time));
      case FUTEX_WAIT_BITSET: return futex_wait(word, (uint32_t)a[2], deadline_at(time));
      case FUTEX_WAKE:
      case FUTEX_WAKE_BITSET: return wake(LOCK, word, (int)a[2] < 0 ? INT_MAX : (int)a[2]);
    }
  }
  return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
