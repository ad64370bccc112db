namespace notebook {
// A cell ends when the device has finished its work.
inline void wait() {
    cudaError_t status = cudaDeviceSynchronize();
    if (status != cudaSuccess) {
        fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        exit(1);
    }
}
} // namespace notebook
