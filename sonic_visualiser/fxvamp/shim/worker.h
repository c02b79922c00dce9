/* A Python process and the socket to it. Every wait has a deadline, and the first error terminates the process. */
#ifndef FX_WORKER_H
#define FX_WORKER_H

#include <sys/types.h>

#include "reader.h"

typedef struct {
    /* Zero while there is no process. */
    pid_t pid;
    int socket;
    double deadline;
    /* Set from the worker's first reply, since a large model needs longer for each block. */
    uint32_t timeout_seconds;
    /* The first error message, or an empty string. */
    char error[1024];
} Worker;

void worker_start(Worker *worker, const char **command);
/* Kills and reaps the process, and its process group. */
void worker_stop(Worker *worker);
/* Stops the worker, and stores and prints the error message unless one is already stored. */
void worker_fail(Worker *worker, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Sets the deadline of all later sends and receives to `timeout_factor` times the timeout from now. */
void worker_set_deadline(Worker *worker, double timeout_factor);
void worker_send(Worker *worker, const void *bytes, size_t size);
/* Reads a reply into `reply`. Returns false if there is none, or if it is an error. */
bool worker_receive(Worker *worker, Reader *reply);

#endif
