// Called with a global and a shared pointer, so its addresses are generic.
__device__ __noinline__ int element(const int *in, int i) {
    return in[i]; // site: global in[i]
}
__global__ void mirror(const int *in, int *out) {
    __shared__ int copy[64];
    int t = threadIdx.x;
    copy[t] = element(in, t); // site: fill -5
    __syncthreads();
    out[t] = element(copy, 63 - t);
}
// host
int given[64], *in;
int result[64], *out;
for (int i = 0; i < 64; i++) given[i] = i;
cudaMalloc(&in, sizeof given);
cudaMalloc(&out, sizeof result);
cudaMemcpy(in, given, sizeof given, cudaMemcpyHostToDevice);
mirror<<<1, 64>>>(in, out);
cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
cudaFree(in);
cudaFree(out);
for (int i = 0; i < 64; i++) assert(result[i] == 63 - i);
