#include "reader.h"

#include <stdlib.h>
#include <string.h>

typedef union Allocation {
    union Allocation *previous;
    max_align_t alignment;
} Allocation;

void *reader_allocate(Reader *reader, size_t count, size_t size) {
    bool can_allocate = !reader->failed && count <= (SIZE_MAX - sizeof(Allocation)) / size;
    Allocation *allocation = can_allocate ? calloc(1, sizeof(Allocation) + count * size) : NULL;
    if (!allocation) {
        reader->failed = true;
        return NULL;
    }
    allocation->previous = reader->allocations;
    reader->allocations = allocation;
    return allocation + 1;
}

char *reader_open(Reader *reader, size_t size) {
    reader_free(reader);
    char *bytes = reader_allocate(reader, size, 1);
    reader->next = bytes;
    reader->remaining = bytes ? size : 0;
    return bytes;
}

void reader_free(Reader *reader) {
    while (reader->allocations) {
        Allocation *last = reader->allocations;
        reader->allocations = last->previous;
        free(last);
    }
    *reader = (Reader){0};
}

static const char *consume_bytes(Reader *reader, size_t size) {
    if (reader->failed || size > reader->remaining) {
        reader->failed = true;
        return NULL;
    }
    reader->remaining -= size;
    reader->next += size;
    return reader->next - size;
}

void read_bytes(Reader *reader, void *target, size_t size) {
    const char *bytes = consume_bytes(reader, size);
    if (bytes) memcpy(target, bytes, size);
}

uint32_t read_uint32(Reader *reader) {
    uint32_t value = 0;
    read_bytes(reader, &value, sizeof value);
    return value;
}

uint32_t read_count(Reader *reader, size_t size) {
    uint32_t count = read_uint32(reader);
    if (count > reader->remaining / size) reader->failed = true;
    return reader->failed ? 0 : count;
}

float read_float(Reader *reader) {
    float value = 0;
    read_bytes(reader, &value, sizeof value);
    return value;
}

const char *read_string(Reader *reader) {
    const char *end = reader->remaining ? memchr(reader->next, 0, reader->remaining) : NULL;
    const char *string = consume_bytes(reader, end ? (size_t)(end - reader->next) + 1 : SIZE_MAX);
    return string ? string : "";
}

const char **read_string_array(Reader *reader, unsigned *count) {
    *count = read_count(reader, 1);
    const char **strings = reader_allocate(reader, (size_t)*count + 1, sizeof *strings);
    for (unsigned i = 0; strings && i < *count; i++) strings[i] = read_string(reader);
    return strings;
}
