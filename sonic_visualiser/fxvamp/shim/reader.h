/* A bounds-checked binary reader. After an error every read returns zeros, so callers check `failed` only once. */
#ifndef FX_READER_H
#define FX_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *next;
    size_t remaining;
    bool failed;
    /* A linked list of the blocks that `reader_free` releases. */
    union Allocation *allocations;
} Reader;

/* Returns zeroed memory that is valid until `reader_free`, or NULL after an error. */
void *reader_allocate(Reader *reader, size_t count, size_t size);
/* Resets the reader, and returns its new input buffer of `size` bytes for the caller to fill. */
char *reader_open(Reader *reader, size_t size);
void reader_free(Reader *reader);

void read_bytes(Reader *reader, void *target, size_t size);
uint32_t read_uint32(Reader *reader);
/* Reads an item count, and fails if the remaining bytes cannot hold that many items of `size` bytes. */
uint32_t read_count(Reader *reader, size_t size);
float read_float(Reader *reader);
const char *read_string(Reader *reader);
/* Reads a count and that many strings, and returns them as a NULL-terminated array. */
const char **read_string_array(Reader *reader, unsigned *count);

#endif
