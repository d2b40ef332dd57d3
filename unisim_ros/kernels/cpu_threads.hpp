// The threads that help a launch on the CPU.
//
// On a busy machine a thread can be off its core for milliseconds, and a launch takes microseconds.
// So a launch never waits for a helper to arrive, only for those that have begun. Where even that
// costs more than the helpers save, the team leaves them out for a while. The clock thus decides
// who does the work, but never what the work is.
#pragma once
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

// One thread owns a team, and is its member 0.
class Team {
  using i64 = long long;

 public:
  ~Team() {
    change([&] { closing = true; });
    for (std::thread& helper : helpers) helper.join();
  }

  bool resting() const { return now() < rest_until; }

  // Calls work(member) on this thread, and on each of the other members that comes in time. Between
  // them the calls must do `total` pieces, and each returns how many it did.
  template <class Work>
  void share(int members, i64 total, const Work& work) {
    recruit(members - 1);
    const i64 began = now(), used = now(CLOCK_THREAD_CPUTIME_ID);
    job = {&work, [](const void* it, int member) { (*static_cast<const Work*>(it))(member); }};
    change([&] { wanted = members, ++jobs, at_work = OPEN; });
    const i64 own = work(0), own_time = now(CLOCK_THREAD_CPUTIME_ID) - used;
    at_work -= OPEN;
    wait(finished, [&] { return at_work == 0; });
    account((own ? own_time * total / own : 0) - (now() - began));
  }

 private:
  static constexpr int OPEN = 1 << 30;
  // All in ns. Time saved is credit against later losses; a loss beyond it starts a rest.
  static constexpr i64 SPIN = 200'000, MAX_CREDIT = 20'000'000, MAX_REST = 1'000'000'000;
  static constexpr i64 REST_PER_LOSS = 40;

  struct {
    const void* work;
    void (*call)(const void* work, int member);
  } job = {};
  std::atomic<int> at_work{0};  // the helpers that are in the job, plus OPEN while more may join
  std::atomic<int> wanted{0};
  std::atomic<i64> jobs{0};
  std::atomic<bool> closing{false};
  std::mutex mutex;
  std::condition_variable posted, finished;
  std::vector<std::thread> helpers;
  i64 credit = MAX_CREDIT / 10, rest_until = 0;

  static i64 now(clockid_t clock = CLOCK_MONOTONIC) {
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1'000'000'000LL + time.tv_nsec;
  }

  void account(i64 saved) {
    credit = std::min(credit + saved, MAX_CREDIT);
    if (credit < 0) rest_until = now() + std::min(-credit * REST_PER_LOSS, MAX_REST), credit = 0;
  }

  template <class Change>
  void change(Change make) {
    {
      const std::lock_guard<std::mutex> lock(mutex);
      make();
    }
    posted.notify_all();
  }

  // Waking from sleep is slow, so it spins first. A helper offers its core to others meanwhile.
  template <class Ready>
  void wait(std::condition_variable& signal, Ready ready) {
    for (const i64 end = now() + SPIN; now() < end;) {
      if (ready()) return;
      if (&signal == &posted) std::this_thread::yield();
    }
    std::unique_lock<std::mutex> lock(mutex);
    signal.wait(lock, ready);
  }

  void help(int member) {
    for (i64 seen = 0;;) {
      wait(posted, [&] { return closing || (jobs != seen && member < wanted); });
      if (closing) return;
      seen = jobs;
      int state = at_work;
      while (state >= OPEN && !at_work.compare_exchange_weak(state, state + 1)) {
      }
      if (state < OPEN) continue;
      if (member < wanted) job.call(job.work, member);
      if (--at_work > 0) continue;
      const std::lock_guard<std::mutex> lock(mutex);
      finished.notify_one();
    }
  }

  // Helpers take no signals, which are for the program's own threads.
  void recruit(int count) {
    if (int(helpers.size()) >= count) return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
      while (int(helpers.size()) < count)
        helpers.emplace_back(&Team::help, this, int(helpers.size()) + 1);
    } catch (const std::system_error&) {  // the process may have no more, and fewer will do
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }
};
