__global__ void reverse(const int *in, int *out) {
    extern __shared__ int staged[];
    int t = threadIdx.x, last = blockDim.x - 1;
    staged[t] = in[t]; // site: fill +2
    __syncthreads(); // site: barrier -1 +1
    int value = staged[last - t]; // site: shared staged[last - t]
    out[t] = value; // site: global out[t]
}
// host
int given[96], *in;
int result[96], *out;
for (int i = 0; i < 96; i++) given[i] = i;
cudaMalloc(&in, sizeof given);
cudaMalloc(&out, sizeof result);
cudaMemcpy(in, given, sizeof given, cudaMemcpyHostToDevice);
reverse<<<1, 96, sizeof given>>>(in, out);
cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
cudaFree(in);
cudaFree(out);
for (int i = 0; i < 96; i++) assert(result[i] == 95 - i);
