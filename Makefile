PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
export PIP_DISABLE_PIP_VERSION_CHECK := 1

C_FILES := $(shell find core -name '*.[ch]')
BUILD_FILES := $(filter-out core/tests/% core/example/%,$(C_FILES)) pyproject.toml \
	CMakeLists.txt core/CMakeLists.txt python/binding/CMakeLists.txt
STRICT := -G Ninja -DCMAKE_COMPILE_WARNING_AS_ERROR=ON

.PHONY: demo test test-quick test-newest wheel figures bench lint test-core test-arm test-install test-arm-wheel firmware fuzz fuzz-readers clean
# Two pips must not write to one environment.
.NOTPARALLEL:

demo: $(VENV)/built
	$(BIN)/quorad demo

# More workers than cores, since many tests wait on processes that run in real time.
test: $(VENV)/built $(VENV)/with-dev
	$(BIN)/pytest -n 4 --dist worksteal

test-quick: $(VENV)/built $(VENV)/with-dev
	$(BIN)/pytest -n auto --dist worksteal tests/unit

# The unit tests on the newest Python of conda-forge. Needs micromamba; and libhdf5-dev and
# pkg-config, while h5py has no wheel for that Python. Compiling scikit-image would take too long.
NEWEST := build/newest
test-newest:
	rm -rf $(NEWEST)
	micromamba create --quiet --yes --prefix ./$(NEWEST)/python --channel conda-forge python
	PIP_ONLY_BINARY=scikit-image SKBUILD_BUILD_DIR=$(NEWEST)/cmake \
		$(MAKE) test-quick PYTHON=$(NEWEST)/python/bin/python VENV=$(NEWEST)/venv

bench: $(VENV)/built $(VENV)/with-bench
	$(BIN)/python -m bench

# Every figure in the docs. QUORAD_DATA is the folder of real recordings.
figures: $(VENV)/built $(VENV)/with-dev $(VENV)/with-bench
	$(BIN)/python -m bench.figures $(QUORAD_DATA)

lint: $(VENV)/built $(VENV)/with-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(C_FILES) $(shell find firmware -name '*.[ch]')

# The core alone, without Python: warnings are errors, and the tests run under ASan and UBSan.
test-core: $(VENV)/with-dev
	$(BIN)/cmake -B build/sanitized $(STRICT) -DCMAKE_BUILD_TYPE=RelWithDebInfo \
		-DCMAKE_C_FLAGS="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
	$(BIN)/cmake --build build/sanitized
	$(BIN)/ctest --test-dir build/sanitized --output-on-failure -j 2

# Each parser for FUZZ_SECONDS, under ASan and UBSan. Needs Debian's clang and libclang-rt-dev.
FUZZ_SECONDS ?= 600
fuzz: $(VENV)/with-dev
	$(BIN)/cmake -B build/fuzz $(STRICT) -DCMAKE_C_COMPILER=clang -DQUORAD_FUZZ=ON \
		-DCMAKE_BUILD_TYPE=RelWithDebInfo \
		-DCMAKE_C_FLAGS="-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
	$(BIN)/cmake --build build/fuzz --target fuzz_model fuzz_vote
	cd build/fuzz && printf '%s\n' model vote | xargs -P 2 -I {} \
		env core/tests/fuzz_{} -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 -print_final_stats=1

# Our own readers of files, in Python. Needs `pip install atheris`.
fuzz-readers: $(VENV)/built
	mkdir -p build/corpus
	$(BIN)/python tests/support/fuzz_readers.py build/corpus -max_total_time=$(FUZZ_SECONDS) -timeout=5

# The NEON paths, emulated. Needs Debian's qemu-user and both cross compilers.
test-arm: emulate-aarch64 emulate-armv7
emulate-aarch64: TRIPLE := aarch64-linux-gnu
emulate-armv7: TRIPLE := arm-linux-gnueabihf
emulate-%: $(VENV)/with-dev
	$(BIN)/cmake -B build/$* $(STRICT) -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=$* \
		-DCMAKE_C_COMPILER=$(TRIPLE)-gcc -DCMAKE_EXE_LINKER_FLAGS=-static \
		-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-$(firstword $(subst -, ,$(TRIPLE)))
	$(BIN)/cmake --build build/$*
	$(BIN)/ctest --test-dir build/$* --output-on-failure -j 2

# A manylinux wheel, in dist/. PACKAGE is anything that pip can build.
PACKAGE ?= .
wheel: $(VENV)/with-dev
	rm -rf build/wheel
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir build/wheel '$(PACKAGE)'
	$(BIN)/auditwheel repair --wheel-dir dist build/wheel/*.whl

# What a user gets from that wheel and from cmake --install, the tutorials included.
test-install: $(VENV)/built wheel
	$(BIN)/pytest .ci/test_install.py .ci/test_tutorials.py

# A wheel for a 64-bit Raspberry Pi, in dist/, and its agent under qemu-user. Needs Debian 12.
test-arm-wheel: $(VENV)/built $(VENV)/with-dev
	.ci/build-arm-wheel
	$(BIN)/pytest .ci/test_arm_wheel.py

# One radar of the demo's model on an emulated Cortex-M4F; docs/firmware.md names the packages.
BOARD := build/firmware
firmware: $(VENV)/built
	rm -rf $(BOARD)
	$(BIN)/quorad simulate $(BOARD)/takes
	$(BIN)/quorad simulate $(BOARD)/stream --continuous 60
	$(BIN)/quorad train $(BOARD)/takes --max-model-kb 80 -o $(BOARD)/room.quorad
	$(BIN)/quorad export $(BOARD)/room.quorad --radar radar1 -o $(BOARD)
	$(MAKE) -s -f firmware/Makefile DIR=$(BOARD) RATE=2000 run SAMPLES=$(BOARD)/stream/radar1.sigmf-data

clean:
	rm -rf $(VENV) build

# The target is pip, because a venv that failed halfway already has its python.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'Quorad needs Python 3.11 or later. Name one: make PYTHON=python3.11' >&2; exit 1; }
	@$(PYTHON) -c 'import ensurepip, os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' \
		2>/dev/null || { echo "Quorad needs Python's venv module and C headers." \
		'On Debian: sudo apt install python3-venv python3-dev' >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

# An editable install does not notice changed C, so make does.
$(VENV)/built: $(BUILD_FILES) | $(BIN)/pip
	@echo 'Fetching the packages and compiling the core: a minute or two the first time.'
	$(BIN)/pip install --quiet --editable '.[workstation]'
	touch $@

# Only the extra's own packages: asking pip for .[extra] would compile the module again.
$(VENV)/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -c 'import sys, tomllib; project = tomllib.load(sys.stdin.buffer)["project"]; '\
	'print(*project["optional-dependencies"]["$*"], sep="\n")' < $< > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@
