// Waits for sockets and pipes.
#include "turns.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

// No reader runs while a sender does, so a sender gives way before it could fill a socket. Linux
// counts a datagram as up to twice its size, and some more, against 208 KB.
enum { BURST = 60000, OVERHEAD = 900 };
enum { PIPE_SIZE = 1 << 20 };  // stdio's own writes cannot be made to park

// Adds a file to those for which this thread is about to park.
static void watch(int file, bool for_writing) {
  struct stat status;
  if (fstat(file, &status)) return;
  const uint32_t events = EPOLLIN | EPOLLPRI | EPOLLET | (for_writing ? EPOLLOUT : 0);
  struct epoll_event event = {events, {.u64 = status.st_ino}};
  if (epoll_ctl(run.events, EPOLL_CTL_ADD, file, &event) && for_writing)
    epoll_ctl(run.events, EPOLL_CTL_MOD, file, &event);
  if (self->files < MAX_FILES) self->inodes[self->files] = status.st_ino;
  ++self->files;
}

static int64_t after_milliseconds(int timeout) {
  return timeout < 0 ? FOREVER : run.shared->now + timeout * (SECOND / 1000);
}

static int poll_until(struct pollfd* files, nfds_t count, int64_t deadline, const sigset_t* mask) {
  for (;;) {
    const int ready = REAL(ppoll)(files, count, &(struct timespec){0, 0}, mask);
    if (ready) return ready;
    self->files = 0;
    for (nfds_t k = 0; k < count; ++k) watch(files[k].fd, files[k].events & POLLOUT);
    const enum Waking waking = park(FILES, NULL, deadline);
    if (waking != WOKEN) return waking == TIMED_OUT ? 0 : fail(EINTR);
  }
}

EXPORT int poll(struct pollfd* files, nfds_t count, int timeout) {
  if (!has_turn()) return REAL(poll)(files, count, timeout);
  return poll_until(files, count, after_milliseconds(timeout), NULL);
}

EXPORT int ppoll(struct pollfd* files, nfds_t count, const struct timespec* timeout,
                 const sigset_t* mask) {
  if (!has_turn()) return REAL(ppoll)(files, count, timeout, mask);
  return poll_until(files, count, deadline_after(timeout), mask);
}

EXPORT int epoll_pwait(int file, struct epoll_event* events, int most, int timeout,
                       const sigset_t* mask) {
  if (!has_turn()) return REAL(epoll_pwait)(file, events, most, timeout, mask);
  const int ready =
      poll_until(&(struct pollfd){file, POLLIN, 0}, 1, after_milliseconds(timeout), mask);
  return ready > 0 ? REAL(epoll_pwait)(file, events, most, 0, mask) : ready;
}

EXPORT int epoll_wait(int file, struct epoll_event* events, int most, int timeout) {
  return epoll_pwait(file, events, most, timeout, NULL);
}

EXPORT int pselect(int count, fd_set* reading, fd_set* writing, fd_set* failing,
                   const struct timespec* timeout, const sigset_t* mask) {
  if (!has_turn()) return REAL(pselect)(count, reading, writing, failing, timeout, mask);
  fd_set* sets[] = {reading, writing, failing};
  const short events[] = {POLLIN, POLLOUT, POLLPRI};
  struct pollfd files[FD_SETSIZE];
  nfds_t used = 0;
  for (int file = 0; file < count && file < FD_SETSIZE; ++file) {
    files[used] = (struct pollfd){file, 0, 0};
    for (int k = 0; k < 3; ++k)
      if (sets[k] && FD_ISSET(file, sets[k])) files[used].events |= events[k];
    used += files[used].events != 0;
  }
  if (poll_until(files, used, deadline_after(timeout), mask) < 0) return -1;
  return REAL(pselect)(count, reading, writing, failing, &(struct timespec){0, 0}, mask);
}

EXPORT int select(int count, fd_set* reading, fd_set* writing, fd_set* failing,
                  struct timeval* timeout) {
  if (!has_turn()) return REAL(select)(count, reading, writing, failing, timeout);
  if (!timeout) return pselect(count, reading, writing, failing, NULL, NULL);
  const struct timespec duration = {timeout->tv_sec, timeout->tv_usec * 1000};
  const int64_t deadline = deadline_after(&duration);
  const int ready = pselect(count, reading, writing, failing, &duration, NULL);
  const int64_t left = deadline > run.shared->now ? deadline - run.shared->now : 0;
  *timeout = (struct timeval){left / SECOND, left % SECOND / 1000};
  return ready;
}

// True once a read would not block. Otherwise errno has the cause.
static bool is_readable(int file, int flags) {
  struct pollfd wanted = {file, POLLIN, 0};
  if (flags & MSG_DONTWAIT || !has_turn() || file < 0 || REAL(poll)(&wanted, 1, 0)) return true;
  if (fcntl(file, F_GETFL) & O_NONBLOCK) return true;
  struct timeval limit = {0, 0};
  getsockopt(file, SOL_SOCKET, SO_RCVTIMEO, &limit, &(socklen_t){sizeof limit});
  const struct timespec duration = {limit.tv_sec, limit.tv_usec * 1000};
  const int64_t deadline = limit.tv_sec || limit.tv_usec ? deadline_after(&duration) : FOREVER;
  const int ready = poll_until(&wanted, 1, deadline, NULL);
  if (!ready) errno = EAGAIN;
  return ready > 0;
}

EXPORT ssize_t read(int file, void* buffer, size_t size) {
  return !size || is_readable(file, 0) ? REAL(read)(file, buffer, size) : -1;
}

EXPORT ssize_t readv(int file, const struct iovec* parts, int count) {
  return is_readable(file, 0) ? REAL(readv)(file, parts, count) : -1;
}

EXPORT ssize_t recvfrom(int file, void* buffer, size_t size, int flags, __SOCKADDR_ARG sender,
                        socklen_t* length) {
  return is_readable(file, flags) ? REAL(recvfrom)(file, buffer, size, flags, sender, length) : -1;
}

EXPORT ssize_t recv(int file, void* buffer, size_t size, int flags) {
  return is_readable(file, flags) ? REAL(recv)(file, buffer, size, flags) : -1;
}

EXPORT ssize_t recvmsg(int file, struct msghdr* message, int flags) {
  return is_readable(file, flags) ? REAL(recvmsg)(file, message, flags) : -1;
}

EXPORT int accept4(int file, __SOCKADDR_ARG peer, socklen_t* length, int flags) {
  return is_readable(file, 0) ? REAL(accept4)(file, peer, length, flags) : -1;
}

EXPORT int accept(int file, __SOCKADDR_ARG peer, socklen_t* length) {
  return accept4(file, peer, length, 0);
}

// What _FORTIFY_SOURCE makes of some of the calls above.
EXPORT ssize_t __read_chk(int file, void* buffer, size_t size, size_t room) {
  return size > room ? REAL(__read_chk)(file, buffer, size, room) : read(file, buffer, size);
}

EXPORT ssize_t __recv_chk(int file, void* buffer, size_t size, size_t room, int flags) {
  if (size > room) return REAL(__recv_chk)(file, buffer, size, room, flags);
  return recv(file, buffer, size, flags);
}

EXPORT ssize_t __recvfrom_chk(int file, void* buffer, size_t size, size_t room, int flags,
                              __SOCKADDR_ARG sender, socklen_t* length) {
  if (size > room) return REAL(__recvfrom_chk)(file, buffer, size, room, flags, sender, length);
  return recvfrom(file, buffer, size, flags, sender, length);
}

EXPORT int __poll_chk(struct pollfd* files, nfds_t count, int timeout, size_t room) {
  if (room / sizeof *files < count) return REAL(__poll_chk)(files, count, timeout, room);
  return poll(files, count, timeout);
}

static void before_sending(size_t size) {
  static size_t sent;
  static uint64_t turn;
  static pid_t known;
  if (!has_turn()) return;
  if (known != self->pid) process_of(run, known = self->pid)->is_node = true;
  if (turn != run.shared->turns) sent = 0;
  if (sent > BURST) yield(), sent = 0;
  size_t counted = 1024;  // in coarse steps, since a size can vary with the digits of a process id
  while (counted < size) counted *= 2;
  sent += 2 * counted + OVERHEAD, turn = run.shared->turns;
}

EXPORT ssize_t sendto(int file, const void* buffer, size_t size, int flags, __CONST_SOCKADDR_ARG to,
                      socklen_t length) {
  if (length) before_sending(size);
  return REAL(sendto)(file, buffer, size, flags, to, length);
}

EXPORT ssize_t sendmsg(int file, const struct msghdr* message, int flags) {
  size_t size = 0;
  for (size_t k = 0; k < message->msg_iovlen; ++k) size += message->msg_iov[k].iov_len;
  if (message->msg_name) before_sending(size);
  return REAL(sendmsg)(file, message, flags);
}

EXPORT int pipe2(int ends[2], int flags) {
  if (REAL(pipe2)(ends, flags)) return -1;
  if (is_on_clock()) fcntl(ends[0], F_SETPIPE_SZ, PIPE_SIZE);
  return 0;
}

EXPORT int pipe(int ends[2]) { return pipe2(ends, 0); }
