// The driver, its one GPU and the context.
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <sys/file.h>
#include <unistd.h>

#include "runtime/cpu/cpu.h"
#include "tests/driver/played.h"

const Device *played_cpu;
static GHashTable *worker_functions;

uint64_t played_setting(const char *name, uint64_t otherwise) {
    const char *text = g_getenv(name);
    return text ? g_ascii_strtoull(text, NULL, 0) : otherwise;
}

static int note_first_base(struct dl_phdr_info *object, size_t size, void *base) {
    (void)size;
    *(uintptr_t *)base = object->dlpi_addr;
    return 1;
}

static void read_functions(Elf *elf, Elf_Scn *table, size_t names) {
    uintptr_t base = 0;
    dl_iterate_phdr(note_first_base, &base);
    Elf_Data *data = elf_getdata(table, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++)
        if (symbol.st_info == GELF_ST_INFO(STB_GLOBAL, STT_FUNC))
            g_hash_table_insert(worker_functions, g_strdup(elf_strptr(elf, names, symbol.st_name)),
                                (void *)(base + symbol.st_value));
}

static void read_worker(void) {
    worker_functions = g_hash_table_new(g_str_hash, g_str_equal);
    int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            read_functions(elf, section, header.sh_link);
    elf_end(elf);
    close(fd);
}

void (*played_find(const char *name))(void) {
    return (void (*)(void))(uintptr_t)g_hash_table_lookup(worker_functions, name);
}

CUresult cuInit(unsigned flags G_GNUC_UNUSED) {
    if (played_cpu)
        return CUDA_SUCCESS;
    read_worker();
    Error err = {0};
    bool is_open = IN_WORKER(cpu_open) && !IN_WORKER(cpu_open)(&played_cpu, &err);
    return is_open ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version) {
    *version = (int)played_setting("PLAY_DRIVER", CUDA_VERSION);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult status, const char **text) {
    *text = played_cpu ? played_cpu->error_text((cudaError_t)status) : NULL;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult status, const char **name) {
    return cuGetErrorString(status, name);
}

// The GPU

CUresult cuDeviceGetCount(int *count) {
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    played_listen_for_ptx();
    *device = ordinal;
    return ordinal ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device G_GNUC_UNUSED) {
    g_strlcpy(name, "Played GPU", (size_t)size);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device G_GNUC_UNUSED) {
    *uuid = (CUuuid){"played"};
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device G_GNUC_UNUSED) {
    return ON_CPU(memory_info(&(size_t){0}, bytes));
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
    int arch = (int)played_setting("PLAY_ARCH", 80);
    const struct {
        CUdevice_attribute which;
        int value;
    } played[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, arch / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, arch % 10},
        {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
         played_setting("PLAY_LARGEST_RANGE", 1) != 0},
        {CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED,
         played_setting("PLAY_LARGEST_SHARED", 1) != 0},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE,
         g_getenv("PLAY_EXCLUSIVE") ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS : CU_COMPUTEMODE_DEFAULT},
        {CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, (int)played_setting("PLAY_PAGEABLE", 0)},
        {CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, played_setting("PLAY_WATCHDOG_MS", 0) != 0},
        // The interpreter does go through them, so pinned pages must not be protected.
        {CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 1},
        {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(played); i++)
        if (played[i].which == which) {
            *value = played[i].value;
            return CUDA_SUCCESS;
        }
    return ON_CPU(attribute(device, (enum cudaDeviceAttr)which, value));
}

// The context

// The lock lasts as long as the process.
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device G_GNUC_UNUSED) {
    const char *path = g_getenv("PLAY_EXCLUSIVE");
    int fd = path ? open(path, O_CREAT | O_RDWR | O_CLOEXEC, 0600) : -1;
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0) {
        close(fd);
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    }
    *context = (CUcontext)&played_cpu;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context G_GNUC_UNUSED) {
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
    return ON_CPU(get_limit((enum cudaLimit)limit, value));
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    return ON_CPU(set_limit((enum cudaLimit)limit, value));
}

CUresult cuCtxSynchronize(void) {
    return ON_CPU(synchronize());
}
