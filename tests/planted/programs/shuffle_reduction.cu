__device__ int warp_sum(int value) {
    for (int gap = 16; gap > 0; gap /= 2) value += __shfl_down_sync(~0u, value, gap);
    return value;
}
__global__ void shuffle_reduction(const int *in, int *out) {
    __shared__ int partial[4];
    int t = threadIdx.x, sum = warp_sum(in[blockIdx.x * 128 + t]);
    if (t % 32 == 0) partial[t / 32] = sum; // site: shared partial[t / 32]
    __syncthreads(); // site: barrier -1 +1
    if (t < 32) sum = warp_sum(t < 4 ? partial[t] : 0);
    if (t == 0) out[blockIdx.x] = sum; // site: global out[blockIdx.x]
}
// host
int given[512], *in;
int result[4], *out;
for (int i = 0; i < 512; i++) given[i] = i / 128;
cudaMalloc(&in, sizeof given);
cudaMalloc(&out, sizeof result);
cudaMemcpy(in, given, sizeof given, cudaMemcpyHostToDevice);
shuffle_reduction<<<4, 128>>>(in, out);
cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
cudaFree(in);
cudaFree(out);
for (int i = 0; i < 4; i++) assert(result[i] == 128 * i);
