#ifndef QUORAD_STARTUP_H
#define QUORAD_STARTUP_H

#include <stddef.h>

/* From link.ld. RAM holds the stack, then the variables, and the rest is free. */
extern char ram_start[], stack_top[], free_start[], ram_end[];

/* The deepest that the stack has been, in bytes. */
size_t stack_used(void);

/* The port supplies these. */
int main(void);
_Noreturn void stop(int status);
_Noreturn void crash(void);

#endif
