struct Job {
    int n;
    const float *in;
    float *out;
};
__global__ void twice(Job job) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= job.n) return;
    float value = job.in[i]; // site: global job.in[i]
    job.out[i] = 2 * value;
}
// host
float given[100], *in;
float result[100], *out;
for (int i = 0; i < 100; i++) given[i] = i;
cudaMalloc(&in, sizeof given);
cudaMalloc(&out, sizeof result);
cudaMemcpy(in, given, sizeof given, cudaMemcpyHostToDevice);
twice<<<2, 64>>>(Job{100, in, out});
cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
cudaFree(in);
cudaFree(out);
for (int i = 0; i < 100; i++) assert(result[i] == 2 * i);
