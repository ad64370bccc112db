#include "runtime/worker/measure/scan.h"

#include "runtime/arrays/own_kernel.h"
#include "runtime/device/stream_table.h"

enum { BLOCK_THREADS = 256, BLOCK_BYTES = BLOCK_THREADS * 16, MOST_BLOCKS = 4096 };

DeviceKernel *scan_load(Error *err) {
    static const OwnKernelSource source = {.header = "icuda/scan.h", .name = "icuda_scan"};
    const OwnKernel *own = own_kernel_find(device_if_open(), &source, err);
    return own ? own->kernel : NULL;
}

cudaError_t scan_queue(DeviceKernel *kernel, uint64_t a, uint64_t b, uint64_t bytes,
                       uint64_t found) {
    unsigned blocks = (unsigned)MIN(bytes / BLOCK_BYTES + 1, MOST_BLOCKS);
    return device_if_open()->launch(&(DeviceLaunch){
        .kernel = kernel,
        .grid = {blocks, 1, 1},
        .block = {BLOCK_THREADS, 1, 1},
        .arguments = (void *[]){&a, &b, &bytes, &found},
    });
}

cudaError_t scan_differs(DeviceKernel *kernel, uint64_t a, uint64_t b, uint64_t bytes,
                         uint64_t found, bool *differs) {
    const Device *device = device_if_open();
    uint32_t word = 0;
    cudaError_t status = device->fill((void *)found, 0, sizeof word, NULL);
    if (!status)
        status = scan_queue(kernel, a, b, bytes, found);
    if (!status)
        status = device->copy(&word, (void *)found, sizeof word, NULL);
    if (!status)
        status = stream_table_finish_stream(NULL);
    *differs = word != 0;
    return status;
}
