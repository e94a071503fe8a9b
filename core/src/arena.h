/* Carves an object's buffers out of the caller's memory. With no memory it only counts, so one
 * function gives both an object's size and its layout. */
#ifndef QUORAD_ARENA_H
#define QUORAD_ARENA_H

#include <stddef.h>
#include <stdint.h>

/* A build for a microcontroller gives up speed for memory, and computes the same numbers. */
#ifdef QUORAD_FRUGAL
enum { FRUGAL = 1, CACHE_LINE = 8 };
#else
enum { FRUGAL = 0, CACHE_LINE = 64 };
#endif

typedef struct {
    char *base;
    uint64_t used;
} arena;

static inline arena arena_at(void *memory) {
    size_t padding = (CACHE_LINE - (uintptr_t)memory % CACHE_LINE) % CACHE_LINE;
    return (arena){memory ? (char *)memory + padding : NULL, 0};
}

static inline void *arena_take(arena *from, uint64_t bytes) {
    void *start = from->base ? from->base + from->used : NULL;
    from->used += (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    return start;
}

static inline float *arena_floats(arena *from, uint64_t count) {
    return arena_take(from, count * sizeof(float));
}

/* 0 if the total does not fit the address space. */
static inline size_t arena_size(const arena *counted) {
    return counted->used < SIZE_MAX / 2 ? (size_t)counted->used + CACHE_LINE : 0;
}

#endif
