#include "runtime/shared/compatibility.h"

#include "runtime/shared/hardware.h"

#define MAJOR_OF(version) ((version) / 1000)
#define MINOR_OF(version) ((version) % 1000 / 10)

enum {
    OLDEST_DRIVER = 12040,  // Version 550, the first with cuFuncGetParamInfo.
    NEWEST_TOOLKIT = 13000, // That the table below knows of.
    OLDEST_ARCH = 50,
    ANY = 0,
};

// A row holds for the architectures up to its own.
static const struct {
    int arch;
    int first_toolkit, last_major;
} generations[] = {
    {72, ANY, 12},    {87, ANY, ANY},    {88, 13000, ANY},  {90, ANY, ANY},    {100, 12080, ANY},
    {101, 12080, 12}, {103, 12090, ANY}, {110, 13000, ANY}, {120, 12080, ANY}, {121, 12090, ANY},
};

void compatibility_add_driver_remedy(int toolkit, Error *err) {
    error_add_line(err, "  Upgrade the driver to version %d or later%s.",
                   MAJOR_OF(toolkit) >= 13 ? 580 : 550,
                   hardware_is_under_windows("/") ? " in Windows, not in WSL" : ", and reboot");
}

static void add_toolkit_remedy(const char *opening, const char *release, Error *err) {
    error_add_line(err, "  %s CUDA %s, set CUDA_HOME to its folder, and restart the kernel.",
                   opening, release);
}

bool compatibility_check_driver(int toolkit, int driver, Error *err) {
    if (driver >= OLDEST_DRIVER && MAJOR_OF(driver) >= MAJOR_OF(toolkit))
        return true;
    error_set(err, ERROR_UNSUPPORTED,
              "NVIDIA's driver is too old: it is for CUDA %d.%d, and the toolkit is CUDA %d.%d",
              MAJOR_OF(driver), MINOR_OF(driver), MAJOR_OF(toolkit), MINOR_OF(toolkit));
    compatibility_add_driver_remedy(toolkit, err);
    g_autofree char *release = g_strdup_printf("%d", MAJOR_OF(driver));
    if (driver >= OLDEST_DRIVER)
        add_toolkit_remedy("Or install", release, err);
    return false;
}

static bool refuse_gpu(int toolkit, const char *name, int arch, const char *age, Error *err) {
    return error_set(err, ERROR_UNSUPPORTED, "%s (sm_%d) is too %s for the toolkit, CUDA %d.%d",
                     name, arch, age, MAJOR_OF(toolkit), MINOR_OF(toolkit));
}

bool compatibility_check_gpu(int toolkit, const char *name, int arch, Error *err) {
    if (arch < OLDEST_ARCH) {
        refuse_gpu(toolkit, name, arch, "old", err);
        error_add_line(err, "  To run without it, start the kernel with ICUDA_DEVICE=cpu.");
        return false;
    }
    size_t row = 0;
    while (row < G_N_ELEMENTS(generations) && generations[row].arch < arch)
        row++;
    bool is_known = row < G_N_ELEMENTS(generations);
    int first = is_known ? generations[row].first_toolkit : NEWEST_TOOLKIT + 10;
    int last_major = is_known ? generations[row].last_major : ANY;
    bool is_new = toolkit < first;
    if (!is_new && (last_major == ANY || MAJOR_OF(toolkit) <= last_major))
        return true;
    g_autofree char *release =
        is_new ? g_strdup_printf("%d.%d or later", MAJOR_OF(first), MINOR_OF(first))
               : g_strdup_printf("%d", last_major);
    refuse_gpu(toolkit, name, arch, is_new ? "new" : "old", err);
    add_toolkit_remedy("Install", release, err);
    return false;
}
