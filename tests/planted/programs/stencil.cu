__global__ void stencil(int n, const double *in, double *out) {
    __shared__ double line[64 + 2];
    int t = threadIdx.x, i = blockIdx.x * 64 + t;
    if (t == 0) line[0] = i > 0 ? in[i - 1] : 0;
    if (t == 63) line[65] = i < n - 1 ? in[i + 1] : 0;
    double centre = in[i]; // site: global in[i]
    line[t + 1] = centre; // site: fill +2
    __syncthreads(); // site: barrier -1 +1
    out[i] = line[t] + centre + line[t + 2];
}
// host
double given[192], *in;
double result[192], *out;
for (int i = 0; i < 192; i++) given[i] = 1;
cudaMalloc(&in, sizeof given);
cudaMalloc(&out, sizeof result);
cudaMemcpy(in, given, sizeof given, cudaMemcpyHostToDevice);
stencil<<<3, 64>>>(192, in, out);
cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
cudaFree(in);
cudaFree(out);
for (int i = 0; i < 192; i++) assert(result[i] == (i % 191 ? 3 : 2));
