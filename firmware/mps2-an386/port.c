/* Arm's MPS2 board with a Cortex-M4F, as QEMU emulates it. It has no ADC, so the samples come by
 * semihosting from the file that the command line names: a recording, or a pipe for a live radar.
 */
#include <string.h>

#include "radar.h"
#include "startup.h"

typedef volatile struct {
    uint32_t data, state, control, interrupts, divider;
} uart;
typedef volatile struct {
    uint32_t control, value, reload;
} timer;

#define UART0 ((uart *)0x40004000)
#define TIMER0 ((timer *)0x40000000)

enum { CLOCK_HZ = 25000000, BAUD = 115200, ENABLE = 1, TRANSMITTER_FULL = 1 };
enum { OPEN = 1, PRINT = 4, READ = 6, LENGTH = 12, COMMAND_LINE = 21, EXIT = 32 };
enum { READ_BINARY = 1, APPLICATION_EXIT = 0x20026 };

static uintptr_t file;
static uint64_t ticks;

static uintptr_t ask_host(uintptr_t operation, const void *arguments) {
    register uintptr_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

/* Called often enough for the timer never to go right round. */
static void count_ticks(void) {
    ticks += (uint32_t)(~TIMER0->value - (uint32_t)ticks);
}

size_t quorad_port_read(float *iq, size_t most) {
    size_t pair = 2 * sizeof *iq, wanted = most * pair, got = 0, more;
    count_ticks();
    do {
        size_t left = wanted - got;
        more = left - ask_host(READ, (uintptr_t[]){file, (uintptr_t)iq + got, left});
        got += more;
    } while (more && got % pair);
    return got / pair;
}

void quorad_port_send(const uint8_t *bytes, size_t count) {
    while (count--) {
        while (UART0->state & TRANSMITTER_FULL) {
        }
        UART0->data = *bytes++;
    }
}

static void print(const char *label, uint64_t number) {
    char digits[22] = {[20] = '\n'}, *first = digits + 20;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    ask_host(PRINT, label);
    ask_host(PRINT, first);
}

void stop(int status) {
    for (;;)
        ask_host(EXIT, (uintptr_t[]){APPLICATION_EXIT, (uintptr_t)status});
}

void crash(void) {
    ask_host(PRINT, "hard fault; the stack may be too small\n");
    stop(1);
}

int main(void) {
    UART0->divider = CLOCK_HZ / BAUD;
    UART0->control = ENABLE;
    TIMER0->value = TIMER0->reload = UINT32_MAX;
    TIMER0->control = ENABLE;

    size_t size = (size_t)(ram_end - free_start);
    char *path = free_start;
    ask_host(COMMAND_LINE, (uintptr_t[]){(uintptr_t)path, size});
    file = ask_host(OPEN, (uintptr_t[]){(uintptr_t)path, READ_BINARY, strlen(path)});
    if (file == UINTPTR_MAX) {
        ask_host(PRINT, "cannot open the file of samples\n");
        return 1;
    }
    bool recorded = ask_host(LENGTH, &file) != 0;
    size_t needed = quorad_run(&(quorad_board){RATE, recorded, free_start, size});

    count_ticks();
    print("RAM needed: ", (size_t)(free_start - ram_start) + needed);
    print("stack reserved: ", (size_t)(stack_top - ram_start));
    print("stack used: ", stack_used());
    /* Under -icount shift=0 an instruction takes a nanosecond. */
    print("instructions: ", ticks * (1000000000 / CLOCK_HZ));
    return !needed || needed > size;
}
