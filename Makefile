# make            build/icuda, with its workers and headers beside it
# make run        set up, then run the first notebook and print its outputs
# make lab        set up, then open JupyterLab on the notebooks
# make test       set up, then run `make unit` and `make client`
# make races      set up, then run the tests that have threads under ThreadSanitizer
# make packaging  set up, then test each way to install, from a new clone
# make fuzz       set up, then run each of FUZZ_TARGETS for FUZZ_SECONDS; see tests/fuzz/
# make bench      set up, then measure icuda beside its peers
# make install    build, then install under PREFIX (/usr/local) and DESTDIR; `make uninstall` undoes it
# make wheel      set up, then build a wheel that carries its libraries, in dist/
# make lint       clang-format, clang-tidy, ruff, mypy and eslint; `make format` mends what it can
# make aarch64    set up, then check that the sources compile for Arm
#
# SANITIZE=1 builds and tests with ASan and UBSan, in build-sanitize/.
# CUDA=12 builds and tests with a toolkit of that major version, in build-cuda12/.
# ARGS=... goes to pytest (`make client`), the benchmark (`make bench`) or libFuzzer (`make fuzz`).

ifeq ($(SANITIZE),1)
BUILD ?= build-sanitize$(CUDA:%=-cuda%)
CFLAGS ?= -O1 -g
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# As a shared library beside ASan's, gcc's UBSan ignores log_path, and its reports go unseen.
SANITIZER_LIBS := -static-libasan -static-libubsan
# ASan looks for __cxa_throw at start, which is before the first cell brings in libstdc++.
WORKER_SANITIZER_LIBS := -Wl,--no-as-needed -lstdc++
WATCHED := .ci/watch-sanitizers
endif
# The second make of `make races`.
ifeq ($(SANITIZE),thread)
BUILD := build-races
CFLAGS ?= -O1 -g
SANITIZERS := -fsanitize=thread -Wno-tsan
GLIB_ORDER := $(BUILD)/obj/tests/thread_sanitizer.o
SANITIZER_LIBS = $(GLIB_ORDER) $$(nm $(GLIB_ORDER) | sed -n 's/.* T __wrap_/-Wl,--wrap=/p')
WORKER_SANITIZER_LIBS := -Wl,--no-as-needed -lstdc++
WATCHED := setarch -R .ci/watch-sanitizers
endif
# The second make of `make fuzz`. Tracing comparisons would halve its speed, and the input is text.
ifeq ($(FUZZER),1)
BUILD := build-fuzz
CC := clang
CFLAGS := -O1 -gline-tables-only -Wno-unused-variable
SANITIZERS := -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
	-fno-omit-frame-pointer -fno-sanitize-coverage=trace-cmp
endif
# The build of `make wheel`, which runs on machines that lack our libraries.
ifeq ($(PORTABLE),1)
BUILD := build-portable
endif
CUDA :=
BUILD ?= build$(CUDA:%=-cuda%)
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)

TOOLKIT := $(shell .ci/find-toolkit $(CUDA))
ifneq ($(TOOLKIT),)
export CUDA_HOME := $(TOOLKIT)
endif

# The runtime API's ABI differs between CUDA's major versions, so each of MAJORS has a worker of its
# own, built with its headers. All else is built with those of MAJOR.
includes_of = $(if $(1),$(sort $(realpath $(wildcard $(1)/include $(1)/targets/*/include $(1)/cuda_*/include))))
CUDA12_INCLUDES := $(call includes_of,$(shell .ci/find-toolkit 12))
CUDA13_INCLUDES := $(call includes_of,$(shell .ci/find-toolkit 13))
AT_HAND := $(foreach major,12 13,$(if $(CUDA$(major)_INCLUDES),$(major)))
TOOLKIT_MAJOR := $(shell sed -n 's/^.define CUDA_VERSION \(..\).*/\1/p' \
	$(wildcard $(addsuffix /cuda.h,$(call includes_of,$(TOOLKIT)))) /dev/null)
MAJOR := $(firstword $(CUDA) $(TOOLKIT_MAJOR) $(lastword 13 $(AT_HAND)))
MAJORS := $(sort $(MAJOR) $(if $(CUDA)$(SANITIZERS),,$(AT_HAND)))

# A machine that is not yet set up lacks these packages, so the goals that set it up build in a
# second make, which asks again.
package = $(shell pkg-config $(1) 2>/dev/null)
KERNEL_PACKAGES := libzmq libcrypto freetype2
BASE_PACKAGES := glib-2.0 jansson libdw libelf libexif libpng libjpeg zlib
PACKAGE_FLAGS := $(patsubst -I%,-isystem %,$(call package,--cflags $(KERNEL_PACKAGES) $(BASE_PACKAGES)))
# libarchive is linked in, as the shared one would load libxml2 and ICU at each start of a worker.
# Its zip writer names all its others, of which xar's, never called, would need libxml2 too.
# Only encryption, which we never ask for, takes random bytes; they would need glibc 2.36.
ZIP_ARCHIVES := archive nettle lzma zstd bz2
ZIP_UNUSED := -Wl,--defsym=archive_write_set_format_xar=0,--defsym=archive_random=0
ZIP_LIBS := $(ZIP_UNUSED) $(foreach name,$(ZIP_ARCHIVES),-l:lib$(name).a -Wl,--exclude-libs=lib$(name).a)
BASE_LIBS := $(ZIP_LIBS) $(call package,--libs $(BASE_PACKAGES)) -lcsv -pthread -ldl -lm
ifeq ($(PORTABLE),1)
# Linked in and not exported, the worker's libraries cannot stand in for those that a cell links.
# The kernel's others go in lib/. An RPATH, unlike a RUNPATH, comes before LD_LIBRARY_PATH.
STATIC_LIBS := $(filter-out -lm -ldl -lpthread,$(filter -l%,$(call package,--static --libs $(BASE_PACKAGES)))) -lcsv
STATIC_LIBS += $(ZIP_ARCHIVES:%=-l%)
BASE_LIBS := $(ZIP_UNUSED) -Wl,-Bstatic,--start-group $(STATIC_LIBS) -Wl,--end-group,-Bdynamic,--exclude-libs=ALL -pthread -ldl -lm
CARRIED_PATH := -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/lib'
endif
KERNEL_LIBS := $(CARRIED_PATH) $(call package,--libs $(KERNEL_PACKAGES)) $(BASE_LIBS)
UNIT_LIBS = $(call package,--libs criterion) $(KERNEL_LIBS)

# The pictures' typeface is built into the kernel, so its licence is installed with it.
TYPEFACE ?= /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf
TYPEFACE_LICENCE ?= /usr/share/doc/fonts-dejavu-core/copyright

SOURCE_FLAGS = -std=c11 -fsigned-char -D_GNU_SOURCE -Wall -Wextra -Wpedantic -pthread -I. \
	$(CUDA$(MAJOR)_INCLUDES:%=-isystem %) $(PACKAGE_FLAGS) -DTYPEFACE_FILE='"$(TYPEFACE)"' $(CPPFLAGS)
LINK = $(CC) $(CFLAGS) $(SANITIZERS) $(SANITIZER_LIBS) $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
KERNEL := $(call objects,$(filter-out kernel/cli/main.c,$(wildcard kernel/*/*.c kernel/*/*/*.c)))
RUNTIME_SOURCES := $(wildcard runtime/*/*.c runtime/*/*/*.c)
WITHOUT_CUDA := runtime/shared/% runtime/base/%
worker_objects = $(call objects,$(filter $(WITHOUT_CUDA),$(RUNTIME_SOURCES)) \
	$(addprefix cuda$(1)/,$(filter-out $(WITHOUT_CUDA),$(RUNTIME_SOURCES))))
RUNTIME := $(filter-out %/worker/main.o,$(call worker_objects,$(MAJOR)))
WORKERS := $(MAJORS:%=$(BUILD)/icuda-worker-%)
PLAYED_DRIVER := $(BUILD)/played/libcuda.so.1
PLAIN_LIBRARIES := $(BUILD)/libicuda-bridge.so $(BUILD)/libicuda-hook.so
HEADERS := $(patsubst runtime/%,$(BUILD)/%,$(shell find runtime/include -type f))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
FUZZ_TARGETS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
REPLAYS := $(FUZZ_TARGETS:%=$(BUILD)/replay/%)
FORMATTED = $(shell find kernel runtime package tests -name '*.[ch]') $(shell find runtime/include -type f)
TIDIED = $(shell find kernel runtime package tests -name '*.c')

VENV := .venv/bin
AFTER_SETUP = $(MAKE) --no-print-directory -j$(JOBS)

# Building

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY: $(call objects,$(wildcard tests/unit/*.c tests/fuzz/*.c))

all: $(BUILD)/icuda $(WORKERS) $(PLAIN_LIBRARIES) $(HEADERS)

define COMPILE
@mkdir -p $(@D)
@echo "CC $(@:$(BUILD)/obj/%.o=%.c)"
@$(CC) $(SOURCE_FLAGS) $(CFLAGS) $(if $(filter runtime/cpu/interpreter/%,$<),$(LANE_FLAGS)) \
	$(if $(filter $(BATCH_SOURCES),$<),$(BATCH_FLAGS)) $(SANITIZERS) \
	-MMD -MP -c $< -o $@
endef

# The interpreter's lane loops must be vectorised, and must round and wrap as a GPU does.
LANE_FLAGS = $(if $(SANITIZERS),,-O3) -fno-strict-aliasing -fwrapv -ffp-contract=off -fno-math-errno
# So must the loops over an array's numbers, whose tests for NaN would else stay branches.
BATCH_SOURCES = runtime/arrays/batch.c runtime/arrays/compare/host_walk.c
BATCH_FLAGS = $(LANE_FLAGS) -fno-trapping-math

$(BUILD)/obj/%.o: %.c
	$(COMPILE)

$(BUILD)/obj/cuda12/%.o: override MAJOR := 12
$(BUILD)/obj/cuda12/%.o: %.c
	$(COMPILE)

$(BUILD)/obj/cuda13/%.o: override MAJOR := 13
$(BUILD)/obj/cuda13/%.o: %.c
	$(COMPILE)

# They embed these files, which the compiler's list of dependencies leaves out.
$(call objects,kernel/cli/install.c): $(wildcard kernelspec/* package/labextension/*)
$(call objects,kernel/magics/manual.c): docs/magics.md
$(call objects,kernel/display/font.c): $(TYPEFACE)
$(foreach major,12 13,$(call objects,cuda$(major)/runtime/cpu/native/prelude.c)): runtime/shared/float_bits.h \
	$(addprefix runtime/cpu/interpreter/,lane_math.h lane_reals.h native_call.h) runtime/cpu/native/vectors.h

$(BUILD)/include/%: runtime/include/%
	@install -D -m 644 $< $@

# From an archive, the linker would silently take the first of two functions with one name.
$(BUILD)/libicuda.a: $(KERNEL) $(RUNTIME) | $(GLIB_ORDER)
	@rm -f $@
	@$(AR) qcs $@ $^
	@! nm -g --defined-only $@ | awk '$$2 == "T" { print "defined twice:", $$3 }' | sort | uniq -d | grep .

$(BUILD)/icuda: $(call objects,kernel/cli/main.c) $(BUILD)/libicuda.a
	@echo "LINK $@"
	@$(LINK) $^ $(KERNEL_LIBS) -o $@

$(BUILD)/icuda-worker-12: $(call worker_objects,12)
$(BUILD)/icuda-worker-13: $(call worker_objects,13)
$(WORKERS): runtime/worker/exports.list | $(GLIB_ORDER)
	@echo "LINK $@"
	@$(LINK) $(filter %.o,$^) -Wl,--dynamic-list=$(filter %.list,$^) $(BASE_LIBS) \
		$(WORKER_SANITIZER_LIBS) -o $@

# Python and shell commands load these, and have no sanitizer's runtime.
$(BUILD)/libicuda-bridge.so: $(wildcard package/bridge/*)
$(BUILD)/libicuda-hook.so: $(wildcard package/hook/*)
$(PLAIN_LIBRARIES):
	@mkdir -p $(@D)
	@echo "LINK $@"
	@$(CC) $(SOURCE_FLAGS) $(CFLAGS) -shared -fPIC -fvisibility=hidden $(filter %.c,$^) $(LDFLAGS) -ldl -o $@

$(PLAYED_DRIVER): $(wildcard tests/driver/* runtime/device/device.h)
	@mkdir -p $(@D)
	@echo "LINK $@"
	@$(CC) $(SOURCE_FLAGS) $(CFLAGS) $(if $(SANITIZERS),-DSANITIZED) -shared -fPIC $(filter %.c,$^) \
		$(LDFLAGS) $(call package,--libs glib-2.0 libelf) -o $@

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(UNIT_SUPPORT) $(BUILD)/libicuda.a | $(HEADERS)
	@mkdir -p $(@D)
	@echo "LINK $@"
	@$(LINK) $^ $(UNIT_LIBS) -o $@

# A fuzz target's __wrap_NAME stands in for NAME.
FUZZ_PARTS = $(call objects,tests/fuzz/fuzz_%.c tests/fuzz/target.c) $(BUILD)/libicuda.a
FUZZ_LINK = $(LINK) $(filter %.o,$^) $(filter %.a,$^) $(KERNEL_LIBS) -o $@ \
	$$(nm $(filter %.o,$^) | sed -n 's/.* T __wrap_/-Wl,--wrap=/p')
$(addprefix $(BUILD)/,replay/splitter replay/magics fuzz/splitter fuzz/magics): \
	$(call objects,tests/fuzz/sandbox.c)
$(foreach target,files npz pictures safetensors,$(BUILD)/replay/$(target) $(BUILD)/fuzz/$(target)): \
	$(call objects,tests/fuzz/loads.c)

$(BUILD)/replay/%: $(FUZZ_PARTS) $(call objects,tests/fuzz/replay.c)
	@mkdir -p $(@D)
	@echo "LINK $@"
	@$(FUZZ_LINK)

$(BUILD)/fuzz/%: $(FUZZ_PARTS)
	@mkdir -p $(@D)
	@echo "LINK $@"
	@$(FUZZ_LINK) -fsanitize=fuzzer

clean:
	rm -rf build build-*/ dist

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

# Running

.PHONY: run lab bench ready kernelspec

ready:
	@.ci/setup $(CUDA:%=cuda%)
	@$(AFTER_SETUP) all

kernelspec: ready
	@$(BUILD)/icuda install --prefix .venv
	@echo "$(CURDIR)/package/python" >"$$(echo .venv/lib/*/site-packages)/icuda.pth"

run: kernelspec
	@$(VENV)/jupyter nbconvert --execute --to markdown --stdout --log-level WARN \
		--NbConvertBase.display_data_priority=text/plain --no-input notebooks/01-*.ipynb

lab: kernelspec
	@.ci/setup lab
	$(VENV)/jupyter lab notebooks

bench: ready
	@.ci/setup bench
	@ICUDA_BINARY=$(BUILD)/icuda $(VENV)/python -m tests.bench $(ARGS)

# Installing

.PHONY: install uninstall wheel

PREFIX ?= /usr/local
# The shell reads it from the environment, so that it may hold any character.
install uninstall: export ROOT = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
INSTALLED := libexec/icuda bin/icuda share/jupyter/kernels/icuda share/jupyter/labextensions/icuda \
	share/doc/icuda

# Stripping takes out the debug information, which names the folder of the build.
install:
	@TYPEFACE="$(TYPEFACE)" package/check-needs
	@$(AFTER_SETUP) all
	@$(MAKE) --no-print-directory uninstall
	install -D -s -t "$$ROOT/libexec/icuda" $(BUILD)/icuda $(WORKERS) $(PLAIN_LIBRARIES)
	@for header in $(HEADERS:$(BUILD)/%=%); do \
		install -D -m 644 $(BUILD)/$$header "$$ROOT/libexec/icuda/$$header" || exit; \
	done
	install -D -t "$$ROOT/bin" package/icuda
	install -D -m 644 -t "$$ROOT/share/doc/icuda" LICENSE
	install -m 644 "$(TYPEFACE_LICENCE)" "$$ROOT/share/doc/icuda/LICENSE.typeface"
	umask 022 && "$$ROOT/bin/icuda" install --prefix "$$ROOT/"
ifeq ($(PORTABLE),1)
	python3 package/carry_libraries.py "$$ROOT/libexec/icuda/icuda" \
		"$$ROOT/share/doc/icuda/libraries" $(STATIC_LIBS)
endif

uninstall:
	rm -rf $(INSTALLED:%="$$ROOT/%")

# auditwheel finds nothing left to carry, and tags the wheel with the oldest system that can run it.
wheel: export PATH := $(CURDIR)/$(VENV):$(PATH)
wheel:
	@.ci/setup package
	rm -rf build-portable/wheel dist
	PORTABLE=1 $(VENV)/python -m pip wheel --no-deps --wheel-dir build-portable/wheel .
	$(VENV)/auditwheel repair --wheel-dir dist build-portable/wheel/*.whl

# Testing

.PHONY: test races unit replay client packaging fuzz

test:
	@.ci/setup test $(CUDA:%=cuda%)
	@$(AFTER_SETUP) all $(UNIT_TESTS) $(REPLAYS)
	@$(MAKE) --no-print-directory -j1 unit client

unit: all $(UNIT_TESTS) replay
	@status=0; for test in $(UNIT_TESTS); do \
		echo "$$test"; $(WATCHED) $$test || status=1; \
	done; exit $$status

# What is in slow/ would hold up a fuzzer, so it is only replayed.
replay: $(REPLAYS)
	@status=0; for target in $(FUZZ_TARGETS); do \
		echo "$(BUILD)/replay/$$target"; \
		$(WATCHED) $(BUILD)/replay/$$target tests/fuzz/*/$$target/* || status=1; \
	done; exit $$status

client: all $(PLAYED_DRIVER)
	ICUDA_BINARY=$(BUILD)/icuda $(WATCHED) $(VENV)/python -m pytest -n $(JOBS) $(ARGS)

races:
	@.ci/setup test
	@$(AFTER_SETUP) SANITIZE=thread client ARGS="$(THREADED_TESTS)"

THREADED_TESTS := tests/client/test_cases.py tests/client/test_run.py \
	-k 'thread or stream or signal or soundly or graph'

packaging:
	@.ci/setup test package
	$(VENV)/python -m pytest tests/packaging $(ARGS)

FUZZ_SECONDS ?= 600

fuzz:
	@.ci/setup fuzz
	@$(AFTER_SETUP) FUZZER=1 $(FUZZ_TARGETS:%=build-fuzz/fuzz/%)
	@$(MAKE) --no-print-directory --keep-going FUZZER=1 $(FUZZ_TARGETS:%=run-fuzz/%)

# What a run learns stays in corpus/ for the next. GLib's own allocator would hide leaks.
run-fuzz/%:
	@mkdir -p $(BUILD)/corpus/$* $(BUILD)/findings
	G_SLICE=always-malloc UBSAN_OPTIONS=print_stacktrace=1 $(BUILD)/fuzz/$* \
		-max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=25 -malloc_limit_mb=4097 -entropic=0 -print_final_stats=1 \
		-dict=tests/fuzz/$*.dict -artifact_prefix=$(BUILD)/findings/$*- $(ARGS) \
		$(BUILD)/corpus/$* tests/fuzz/seeds/$*

# Style

.PHONY: lint format tidy aarch64

# Only Debian's own Node.js looks there for the modules of Debian's eslint.
ESLINT := NODE_PATH=/usr/share/nodejs eslint --format unix

lint:
	@.ci/setup test lint package
	@echo clang-format; clang-format --dry-run --Werror $(FORMATTED)
	$(VENV)/ruff format --check .
	$(VENV)/ruff check .
	$(VENV)/mypy package
	$(ESLINT) package/labextension
	@$(AFTER_SETUP) --keep-going --output-sync tidy

tidy: $(TIDIED:%=tidy/%)

tidy/%: %
	@echo "TIDY $<"
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) -fno-caret-diagnostics

# This machine's headers of the libraries serve, so no package of Arm's is needed.
aarch64:
	@.ci/setup aarch64
	@$(AFTER_SETUP) $(patsubst %,aarch64/%,$(filter-out tests/%,$(TIDIED)))

aarch64/%: %
	@aarch64-linux-gnu-gcc $(SOURCE_FLAGS) -idirafter /usr/include \
		-idirafter /usr/include/$$($(CC) -print-multiarch) -Werror -fsyntax-only $<

format:
	@.ci/setup lint
	@clang-format -i $(FORMATTED)
	$(VENV)/ruff check --fix-only .
	$(VENV)/ruff format .
	$(ESLINT) --fix package/labextension
