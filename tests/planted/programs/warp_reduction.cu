__global__ void warp_reduction(const int *in, int *out) {
    __shared__ int sums[64];
    int t = threadIdx.x;
    sums[t] = in[blockIdx.x * 64 + t]; // site: global in[blockIdx.x * 64 + t]
    __syncthreads();
    if (t >= 32) return;
    for (int half = 32; half > 0; half /= 2) {
        if (t < half) sums[t] += sums[t + half];
        __syncwarp(); // site: warp-barrier -1
    }
    if (t == 0) out[blockIdx.x] = sums[0];
}
// host
int given[256], *in;
int result[4], *out;
for (int i = 0; i < 256; i++) given[i] = i / 64;
cudaMalloc(&in, sizeof given);
cudaMalloc(&out, sizeof result);
cudaMemcpy(in, given, sizeof given, cudaMemcpyHostToDevice);
warp_reduction<<<4, 64>>>(in, out);
cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
cudaFree(in);
cudaFree(out);
for (int i = 0; i < 4; i++) assert(result[i] == 64 * i);
