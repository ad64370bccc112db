BUILD ?= build
CUDA_HOME ?= /usr/local/cuda
CFLAGS ?= -O2 -g

KERNEL_PACKAGES := libzmq libcrypto
BASE_PACKAGES := glib-2.0 jansson libdw libelf
PACKAGE_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(KERNEL_PACKAGES) $(BASE_PACKAGES)))
ALL_CFLAGS = -std=c11 -D_GNU_SOURCE -Wall -Wextra -Wpedantic -pthread -I. \
	-isystem $(CUDA_HOME)/include $(PACKAGE_FLAGS) $(CFLAGS)
BASE_LIBS := $(shell pkg-config --libs $(BASE_PACKAGES)) -pthread -ldl -lm
KERNEL_LIBS := $(shell pkg-config --libs $(KERNEL_PACKAGES)) $(BASE_LIBS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
KERNEL := $(call objects,$(filter-out kernel/main.c,$(wildcard kernel/*.c kernel/*/*.c)))
RUNTIME := $(call objects,$(filter-out runtime/worker/main.c,$(wildcard runtime/*/*.c)))
HEADERS := $(patsubst runtime/%,$(BUILD)/%,$(shell find runtime/include -type f))

all: $(BUILD)/icuda $(BUILD)/icuda-worker $(HEADERS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/include/%: runtime/include/%
	@install -D -m 644 $< $@

$(BUILD)/libicuda.a: $(KERNEL) $(RUNTIME)
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/icuda: $(call objects,kernel/main.c) $(BUILD)/libicuda.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(KERNEL_LIBS) -o $@

$(BUILD)/icuda-worker: $(call objects,runtime/worker/main.c) $(RUNTIME) runtime/worker/exports.list
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) -Wl,--dynamic-list=runtime/worker/exports.list $(BASE_LIBS) -o $@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
