#define _GNU_SOURCE
#include "worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#else
extern char **environ;
#endif
#ifndef MSG_NOSIGNAL
#define MSG_NOSIGNAL 0
#endif
#ifndef SOCK_CLOEXEC
#define SOCK_CLOEXEC 0
#endif

enum { POLL_MILLISECONDS = 250, SOCKET_BUFFER_BYTES = 1 << 21, MAX_REPLY_BYTES = 1 << 30 };

static double get_monotonic_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Opens a close-on-exec socket pair with descriptors above WORKER_SOCKET. Returns 0 or an errno value. */
static int open_sockets(int ends[2]) {
    int original_ends[2];
    int size = SOCKET_BUFFER_BYTES;
    int error = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, original_ends)) return errno;
    for (int i = 0; i < 2; i++) {
        if ((ends[i] = fcntl(original_ends[i], F_DUPFD_CLOEXEC, WORKER_SOCKET + 1)) < 0) error = errno;
        close(original_ends[i]);
    }
    if (error) return error;
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
#ifdef SO_NOSIGPIPE
    setsockopt(ends[0], SOL_SOCKET, SO_NOSIGPIPE, &(int){1}, sizeof(int));
#endif
    return fcntl(ends[0], F_SETFL, O_NONBLOCK) ? errno : 0;
}

static int spawn_process(pid_t *pid, const char **command, int socket) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t no_signals;
    sigemptyset(&no_signals);
    /* Some hosts run a protocol of their own over standard input and output. */
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, socket, WORKER_SOCKET);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &no_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawn(pid, command[0], &files, &attributes, (char *const *)command, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

void worker_start(Worker *worker, const char **command) {
    worker_stop(worker);
    worker->error[0] = 0;
    worker->timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
    int ends[2] = {-1, -1};
    pid_t pid = 0;
    int error = open_sockets(ends);
    if (!error) error = spawn_process(&pid, command, ends[1]);
    if (ends[1] >= 0) close(ends[1]);
    if (error) {
        if (ends[0] >= 0) close(ends[0]);
        worker_fail(worker, "cannot start %s (%s); run `fxplugins vamp install`", command[0], strerror(error));
        return;
    }
    worker->pid = pid;
    worker->socket = ends[0];
}

void worker_stop(Worker *worker) {
    if (!worker->pid) return;
    close(worker->socket);
    /* If the host has reaped the worker itself, its pid may have been reused. */
    siginfo_t child;
    if (waitid(P_PID, (id_t)worker->pid, &child, WEXITED | WNOHANG | WNOWAIT) == 0) {
        kill(-worker->pid, SIGKILL);
        kill(worker->pid, SIGKILL);
        while (waitpid(worker->pid, NULL, 0) < 0 && errno == EINTR) continue;
    }
    worker->pid = 0;
}

void worker_fail(Worker *worker, const char *format, ...) {
    worker_stop(worker);
    if (worker->error[0]) return;
    va_list arguments;
    va_start(arguments, format);
    size_t prefix_length = (size_t)snprintf(worker->error, sizeof worker->error, "ERROR: ");
    vsnprintf(worker->error + prefix_length, sizeof worker->error - prefix_length, format, arguments);
    va_end(arguments);
    fprintf(stderr, "fxplugins: %s\n", worker->error);
    /* Truncation could leave invalid UTF-8, which some hosts reject in a label, so keep only printable ASCII. */
    for (char *byte = worker->error; *byte; byte++) {
        if (*byte < ' ' || *byte > '~') *byte = '?';
    }
}

void worker_set_deadline(Worker *worker, double timeout_factor) {
    const char *variable = getenv("FXPLUGINS_VAMP_TIMEOUT");
    long seconds = variable ? strtol(variable, NULL, 10) : 0;
    double timeout_seconds = (double)(seconds > 0 ? seconds : worker->timeout_seconds);
    worker->deadline = get_monotonic_seconds() + timeout_factor * timeout_seconds;
}

/* Sends (POLLOUT) or receives (POLLIN) `size` bytes. Returns false if the worker exited or the deadline passed. */
static bool transfer_bytes(Worker *worker, char *bytes, size_t size, short direction) {
    while (worker->pid && size) {
        int socket = worker->socket;
        ssize_t transferred =
            direction == POLLOUT ? send(socket, bytes, size, MSG_NOSIGNAL) : recv(socket, bytes, size, 0);
        if (transferred > 0) {
            bytes += transferred;
            size -= (size_t)transferred;
        } else if (transferred == 0 || (errno != EAGAIN && errno != EINTR)) {
            return false;
        } else if (get_monotonic_seconds() < worker->deadline) {
            poll(&(struct pollfd){.fd = socket, .events = direction}, 1, POLL_MILLISECONDS);
        } else {
            worker_fail(worker, "the worker stopped responding; FXPLUGINS_VAMP_TIMEOUT sets the seconds to wait");
        }
    }
    return worker->pid != 0;
}

bool worker_receive(Worker *worker, Reader *reply) {
    struct {
        uint32_t failed, size;
    } header;
    if (transfer_bytes(worker, (char *)&header, sizeof header, POLLIN)) {
        char *bytes = header.size <= MAX_REPLY_BYTES ? reader_open(reply, header.size) : NULL;
        if (!bytes) {
            worker_fail(worker, "the worker's reply is too large");
        } else if (transfer_bytes(worker, bytes, header.size, POLLIN)) {
            if (!header.failed) return true;
            worker_fail(worker, "%s", read_string(reply));
        }
    }
    worker_fail(worker, "the worker ended unexpectedly; `fxplugins vamp status` checks the installation");
    return false;
}

void worker_send(Worker *worker, const void *bytes, size_t size) {
    if (transfer_bytes(worker, (char *)bytes, size, POLLOUT)) return;
    /* A worker that failed has sent its error message before exiting. */
    Reader error_reply = {0};
    if (worker_receive(worker, &error_reply)) worker_fail(worker, "the worker replied before the audio ended");
    reader_free(&error_reply);
}
