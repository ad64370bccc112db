#include "runtime/shared/hardware.h"

#include <glib.h>

#define NVIDIA_VENDOR "0x10de"
#define DISPLAY_CLASS "0x03" // NVIDIA makes bridges and sound devices as well.

static bool file_starts_with(const char *folder, const char *name, const char *prefix) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) && g_str_has_prefix(text, prefix);
}

static bool is_gpu_on_bus(const char *folder, const char *entry) {
    g_autofree char *device = g_build_filename(folder, entry, NULL);
    return file_starts_with(device, "vendor", NVIDIA_VENDOR) &&
           file_starts_with(device, "class", DISPLAY_CLASS);
}

static bool is_gpu_node(const char *folder, const char *entry) {
    (void)folder;
    return g_str_has_prefix(entry, "nvidia") && g_ascii_isdigit(entry[sizeof "nvidia" - 1]);
}

static bool any_entry(const char *root, const char *path, bool (*is)(const char *, const char *)) {
    g_autofree char *folder = g_build_filename(root, path, NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *entry; entries && (entry = g_dir_read_name(entries));)
        if (is(folder, entry))
            return true;
    return false;
}

bool hardware_has_gpu(const char *root) {
    return any_entry(root, "dev", is_gpu_node) ||
           any_entry(root, "sys/bus/pci/devices", is_gpu_on_bus);
}

bool hardware_is_under_windows(const char *root) {
    g_autofree char *node = g_build_filename(root, "dev/dxg", NULL);
    return g_file_test(node, G_FILE_TEST_EXISTS);
}
