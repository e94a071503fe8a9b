/* From reset to main on a Cortex-M4F. */
#include "startup.h"

#include <stdint.h>
#include <string.h>

#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xE000ED88)

enum { FULL_FPU_ACCESS = 0xF << 20, PAINT = 0x5A, IN_USE_AT_RESET = 128 };

extern char data_image[], data_start[], data_end[];

size_t stack_used(void) {
    const char *deepest = ram_start;
    while (*deepest == PAINT)
        deepest++;
    return (size_t)(stack_top - deepest);
}

void reset(void) {
    COPROCESSOR_ACCESS |= FULL_FPU_ACCESS;
    __asm__ volatile("dsb\n isb" ::: "memory");
    memset(ram_start, PAINT, (size_t)(stack_top - ram_start) - IN_USE_AT_RESET);
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(data_end, 0, (size_t)(free_start - data_end));
    stop(main() != 0);
}

static void fault(void) {
    stop(true);
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*reset)(void), (*non_maskable)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
