#include "kernel/cli/doctor.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernel/cli/install.h"
#include "kernel/compile/cache/cache.h"
#include "kernel/compile/toolkit.h"
#include "kernel/notebook/link/worker_link.h"
#include "kernel/notebook/link/worker_process.h"
#include "kernel/system/process.h"
#include "runtime/shared/compatibility.h"
#include "runtime/shared/hardware.h"
#include "runtime/shared/json.h"

// Cells run without a piece that is only a note.
typedef enum { FOUND, NOTE, PROBLEM } Verdict;

// Returns whether cells can run with this verdict.
static bool report(Verdict verdict, const char *piece, const char *text) {
    static const char *const marks[] = {[FOUND] = "ok", [NOTE] = "note", [PROBLEM] = "PROBLEM"};
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        printf("%-8s %-14s %s\n", line == lines ? marks[verdict] : "", line == lines ? piece : "",
               g_strchug(*line));
    return verdict != PROBLEM;
}

static bool report_error(Verdict verdict, const char *piece, Error *err) {
    bool ok = report(verdict, piece, err->message);
    error_clear(err);
    return ok;
}

// What a program prints, or NULL if it cannot be run or fails.
static char *output_of(char **argv) {
    g_autofree char *output = NULL;
    int status = 0;
    bool ran = g_spawn_sync(NULL, argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output, NULL,
                            &status, NULL);
    return ran && status == 0 ? g_steal_pointer(&output) : NULL;
}

static bool examine_driver(const DeviceList *devices, int toolkit) {
    if (devices->interprets_ptx)
        return report(NOTE, "driver",
                      hardware_has_gpu("/")
                          ? "not used, as ICUDA_DEVICE=cpu; unset that to use the GPU"
                          : "not used: cells run on the CPU device, which needs none");
    Error err = {0};
    int driver = devices->driver_version;
    if (toolkit && !compatibility_check_driver(toolkit, driver, &err))
        return report_error(PROBLEM, "driver", &err);
    g_autofree char *version = NULL;
    bool is_known = g_file_get_contents("/sys/module/nvidia/version", &version, NULL, NULL);
    g_autofree char *text = g_strdup_printf(
        "%s, for CUDA %d.%d%s", is_known ? g_strstrip(version) : "libcuda.so.1", driver / 1000,
        driver % 1000 / 10,
        driver < toolkit ? "\nCells run, but the driver cannot compile this toolkit's PTX for a "
                           "program that loads it."
                         : "");
    return report(driver < toolkit ? NOTE : FOUND, "driver", text);
}

// Cells start on the first.
static bool examine_device(const DeviceList *devices, size_t ordinal, int toolkit) {
    const ListedDevice *device = &devices->all.at[ordinal];
    g_autofree char *piece = g_strdup_printf("device %zu", ordinal);
    Error err = {0};
    if (toolkit && !compatibility_check_gpu(toolkit, device->name, device->arch, &err))
        return report_error(ordinal ? NOTE : PROBLEM, piece, &err);
    g_autofree char *memory = g_format_size_full(device->memory_bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *text = g_strdup_printf("%s, sm_%d, %s", device->name, device->arch, memory);
    return report(FOUND, piece, text);
}

// A worker is asked, so this is what a cell would meet.
static bool examine_devices(const Toolkit *toolkit) {
    Error err = {0};
    WorkerLink *link = worker_link_new(toolkit, false);
    g_auto(Answer) answer = {0};
    bool ok = worker_link_call(link, &(WorkerCaller){.frontend = &FRONTEND_NONE},
                               &(Ask){.kind = ASK_DEVICES}, &answer, &err);
    worker_link_free(link);
    if (!ok)
        return report_error(PROBLEM, "devices", &err);
    ok = examine_driver(&answer.devices, toolkit_version(toolkit));
    for (size_t i = 0; i < answer.devices.all.count; i++)
        ok &= examine_device(&answer.devices, i, toolkit_version(toolkit));
    return ok;
}

static bool examine_toolkit_piece(const char *piece, const char *path) {
    if (path)
        return report(FOUND, piece, path);
    Error err = {0};
    toolkit_report_missing(piece, &err);
    return report_error(PROBLEM, piece, &err);
}

static void examine_cupti(const Toolkit *toolkit) {
    if (toolkit->cupti && g_file_test(toolkit->cupti, G_FILE_TEST_IS_REGULAR)) {
        report(FOUND, "CUPTI", toolkit->cupti);
        return;
    }
    g_autofree char *text = g_strdup_printf(
        "not found, so libraries' kernels are not timed\n%s",
        g_getenv("ICUDA_CUPTI") ? "Unset ICUDA_CUPTI, or set it to the path of libcupti."
                                : "It comes with the CUDA toolkit, and with icuda's [cuda] extra.");
    report(NOTE, "CUPTI", text);
}

static bool examine_toolkit(const Toolkit *toolkit) {
    bool has_headers = toolkit_has_header(toolkit, "cuda_runtime.h") &&
                       toolkit_has_header(toolkit, "crt/host_defines.h");
    g_autofree char *release = g_strdup_printf("CUDA %d.%d", toolkit->major, toolkit->minor);
    if (toolkit->major)
        report(FOUND, "toolkit", release);
    bool ok = examine_toolkit_piece("headers", has_headers ? toolkit->include_folders[0] : NULL);
    ok &= examine_toolkit_piece("NVRTC", toolkit->nvrtc);
    report(toolkit->nvcc ? FOUND : NOTE, "nvcc",
           toolkit->nvcc ? toolkit->nvcc
                         : "not found; Thrust and the like need it\nIt comes with the CUDA "
                           "toolkit, and with icuda's [cuda] extra.");
    Error err = {0};
    g_autofree char *disassembler = toolkit_find_disassembler(toolkit, &err);
    if (disassembler)
        report(FOUND, "nvdisasm", disassembler);
    else
        report_error(NOTE, "nvdisasm", &err);
    examine_cupti(toolkit);
    return ok;
}

// A C compiler without its C++ half answers to --version too, so it is given some work.
static bool examine_host_compiler(char *path) {
    char *argv[] = {path, "-xc++", "-fsyntax-only", "-include", "cstdio", "/dev/null", NULL};
    g_autofree char *output = path ? output_of(argv) : NULL;
    if (output)
        return report(FOUND, "host compiler", path);
    g_autofree char *text =
        g_strdup_printf("%s %s\nInstall g++, or set CXX to a C++ compiler.", path ? path : "c++",
                        path ? "cannot compile C++" : "could not be found");
    return report(PROBLEM, "host compiler", text);
}

static bool examine_installation(const Toolkit *toolkit) {
    Error err = {0};
    g_autofree char *worker = worker_process_find_binary(toolkit, &err);
    if (!worker)
        return report_error(PROBLEM, "worker", &err);
    g_autofree char *headers = process_sibling_path("include");
    if (g_file_test(headers, G_FILE_TEST_IS_DIR))
        return report(FOUND, "worker", worker);
    return report(PROBLEM, "worker",
                  "include/ must be beside icuda\nBuild or install icuda again.");
}

static bool examine_cache(void) {
    Cache *cache = cache_new();
    g_autofree char *folder = cache_path(cache, "");
    cache_free(cache); // A folder that only stood in goes with it.
    if (folder && g_file_test(folder, G_FILE_TEST_IS_DIR))
        return report(FOUND, "cache", folder);
    return report(folder ? NOTE : PROBLEM, "cache",
                  "its folder cannot be written, or others can write to it, so no build is "
                  "kept\nSet ICUDA_CACHE_DIR to a folder that is yours alone.");
}

// Jupyter is asked, since only it knows all the folders that it searches.
static void examine_kernelspec(char *jupyter) {
    g_autofree char *output = output_of((char *[]){jupyter, "kernelspec", "list", "--json", NULL});
    json_auto_t *listing = output ? json_loads(output, 0, NULL) : NULL;
    const json_t *entry = json_object_get(json_object_get(listing, "kernelspecs"), "icuda");
    const json_t *argv = json_object_get(json_object_get(entry, "spec"), "argv");
    const char *command = json_string_value(json_array_get(argv, 0));
    if (!listing)
        report(NOTE, "kernelspec",
               "unknown: `jupyter kernelspec list` fails\nMend it with pip install jupyter-client");
    else if (!command)
        report(NOTE, "kernelspec", "not registered\nRun icuda install");
    else if (install_starts_this_program(command, json_get_string(entry, "resource_dir")))
        report(FOUND, "kernelspec", json_get_string(entry, "resource_dir"));
    else {
        g_autofree char *text = g_strdup_printf(
            "%s starts %s, not this program\nRemove that folder, and run icuda install",
            json_get_string(entry, "resource_dir"), command);
        report(NOTE, "kernelspec", text);
    }
}

static void examine_jupyter(void) {
    g_autofree char *jupyter = g_find_program_in_path("jupyter");
    if (!jupyter) {
        report(NOTE, "Jupyter",
               "not on PATH\nActivate its environment, or pip install jupyterlab; then run icuda "
               "install");
        return;
    }
    report(FOUND, "Jupyter", jupyter);
    examine_kernelspec(jupyter);
}

bool doctor_examine(void) {
    Toolkit *toolkit = toolkit_find();
    bool ok = examine_devices(toolkit);
    ok &= examine_toolkit(toolkit);
    ok &= examine_host_compiler(toolkit->host_compiler);
    ok &= examine_installation(toolkit);
    toolkit_free(toolkit);
    ok &= examine_cache();
    examine_jupyter();
    puts(ok ? "\nCells can run." : "\nCells cannot run until each PROBLEM is mended.");
    return ok;
}
