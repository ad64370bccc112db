__global__ void scan(const int *in, int *out) {
    __shared__ int sums[128];
    int t = threadIdx.x, i = blockIdx.x * 128 + t;
    sums[t] = in[i]; // site: global in[i]
    for (int gap = 1; gap < blockDim.x; gap *= 2) {
        __syncthreads();
        int earlier = t >= gap ? sums[t - gap] : 0;
        __syncthreads(); // site: barrier -1 +1
        sums[t] += earlier;
    }
    out[i] = sums[t];
}
// host
int given[256], *in;
int result[256], *out;
for (int i = 0; i < 256; i++) given[i] = 1;
cudaMalloc(&in, sizeof given);
cudaMalloc(&out, sizeof result);
cudaMemcpy(in, given, sizeof given, cudaMemcpyHostToDevice);
scan<<<2, 128>>>(in, out);
cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
cudaFree(in);
cudaFree(out);
for (int i = 0; i < 256; i++) assert(result[i] == i % 128 + 1);
