__global__ void histogram(int n, const unsigned char *in, unsigned *out) {
    __shared__ unsigned counts[64];
    int t = threadIdx.x;
    counts[t] = 0;
    __syncthreads();
    for (int i = blockIdx.x * 64 + t; i < n; i += gridDim.x * 64)
        atomicAdd(&counts[in[i]], 1); // site: shared counts[in[i]]
    __syncthreads(); // site: barrier -1 +1
    atomicAdd(&out[t], counts[t]); // site: global out[t]
}
// host
unsigned char given[640], *in;
unsigned result[64], *out;
for (int i = 0; i < 640; i++) given[i] = i * 7 % 64;
cudaMalloc(&in, sizeof given);
cudaMalloc(&out, sizeof result);
cudaMemcpy(in, given, sizeof given, cudaMemcpyHostToDevice);
cudaMemset(out, 0, sizeof result);
histogram<<<2, 64>>>(640, in, out);
cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
cudaFree(in);
cudaFree(out);
for (int i = 0; i < 64; i++) assert(result[i] == 10);
