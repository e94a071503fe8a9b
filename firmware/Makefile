# Builds $(DIR)/quorad.elf from the quorad_model.c that `quorad export` wrote to DIR.
#   make -f firmware/Makefile DIR=board RATE=2000 [run SAMPLES=left.sigmf-data]
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
CORE := $(HERE)../core
$(if $(and $(DIR),$(RATE)),,$(error give DIR, the folder of the export, and RATE, in samples a second))
PORT ?= $(HERE)mps2-an386
FLASH_KB ?= 256
RAM_KB ?= 96
STACK ?= 6144
SERIAL ?= file:$(DIR)/uart.bin

CC := arm-none-eabi-gcc
CFLAGS := -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -std=c11 -Os \
	-fno-math-errno -ffp-contract=fast -ffunction-sections -fdata-sections \
	-Wall -Wextra -Wpedantic -Wshadow -Wconversion \
	-DQUORAD_FRUGAL -DLANES=1 -DROUTINES=quorad_routines_scalar -I$(CORE)/include -I$(HERE)
SOURCES := $(wildcard $(CORE)/src/*.c $(CORE)/src/simd/*.c $(HERE)*.c)
HEADERS := $(wildcard $(CORE)/include/*.h $(CORE)/src/*.h $(CORE)/src/simd/*.h $(HERE)*.h)
OBJECTS := $(addprefix $(DIR)/objects/,$(notdir $(SOURCES:.c=.o)))
vpath %.c $(sort $(dir $(SOURCES)))

# The image is always linked anew, since RATE and the budgets may have changed.
.PHONY: image run
image: $(OBJECTS)
	$(CC) $(CFLAGS) -DRATE=$(RATE) $(PORT)/*.c $(DIR)/quorad_model.c $^ -lm -o $(DIR)/quorad.elf \
		-nostartfiles --specs=nano.specs -Wl,--gc-sections,--print-memory-usage \
		-Wl,--defsym=FLASH_KB=$(FLASH_KB),--defsym=RAM_KB=$(RAM_KB),--defsym=STACK=$(STACK) \
		-T $(PORT)/link.ld

run: image
	qemu-system-arm -machine mps2-an386 -display none -monitor none -icount shift=0 \
		-kernel $(DIR)/quorad.elf -serial $(SERIAL) -semihosting-config 'enable=on,arg=$(SAMPLES)'

$(DIR)/objects/%.o: %.c $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c $< -o $@
