/* The board has megabytes; the image gets only what the Makefile allows. There is no heap. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = FLASH_KB * 1K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = RAM_KB * 1K
}
ENTRY(reset)

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text* .rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    /* Lowest, so that an overflow meets the guard that startup.c puts below RAM. */
    .stack (NOLOAD) : { ram_start = .; . += STACK; stack_top = .; } > RAM
    .data : ALIGN(4) { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
    .bss (NOLOAD) : { *(.bss* COMMON) . = ALIGN(8); free_start = .; } > RAM
    data_image = LOADADDR(.data);
    ram_end = ORIGIN(RAM) + LENGTH(RAM);
}
