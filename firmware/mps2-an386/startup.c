/* From reset to main on a Cortex-M4F. */
#include "startup.h"

#include <stdint.h>
#include <string.h>

#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xE000ED88)

typedef volatile struct {
    uint32_t control, region, base, attributes;
} protection_unit;

#define MPU ((protection_unit *)0xE000ED94)

enum { ENABLE = 1, DEFAULT_MAP = 4, GUARD_BITS = 16 };
enum { FULL_FPU_ACCESS = 0xF << 20, PAINT = 0x5A, IN_USE_AT_RESET = 128 };

extern char data_image[], data_start[], data_end[];

size_t stack_used(void) {
    const char *deepest = ram_start;
    while (*deepest == PAINT)
        deepest++;
    return (size_t)(stack_top - deepest);
}

/* Unguarded, a stack that runs out of RAM loses its writes, and the votes are silently wrong. */
static void guard_stack(void) {
    MPU->region = 0;
    MPU->base = (uintptr_t)ram_start - (1u << GUARD_BITS);
    MPU->attributes = (GUARD_BITS - 1) << 1 | ENABLE; /* no access */
    MPU->control = DEFAULT_MAP | ENABLE;
}

void reset(void) {
    guard_stack();
    COPROCESSOR_ACCESS |= FULL_FPU_ACCESS;
    __asm__ volatile("dsb\n isb" ::: "memory");
    memset(ram_start, PAINT, (size_t)(stack_top - ram_start) - IN_USE_AT_RESET);
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(data_end, 0, (size_t)(free_start - data_end));
    stop(main());
}

/* The stack may be what failed, so this starts a new one. */
__attribute__((naked)) static void fault(void) {
    __asm__("ldr r0, =stack_top\n mov sp, r0\n b crash");
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*reset)(void), (*non_maskable)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
