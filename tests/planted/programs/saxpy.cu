__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i]; // site: global x[i]
}
// host
float ones[1000], sums[1000], *x, *y;
for (int i = 0; i < 1000; i++) ones[i] = 1, sums[i] = i;
cudaMalloc(&x, sizeof ones);
cudaMalloc(&y, sizeof sums);
cudaMemcpy(x, ones, sizeof ones, cudaMemcpyHostToDevice);
cudaMemcpy(y, sums, sizeof sums, cudaMemcpyHostToDevice);
saxpy<<<4, 256>>>(1000, 2, x, y);
cudaMemcpy(sums, y, sizeof sums, cudaMemcpyDeviceToHost);
cudaFree(x);
cudaFree(y);
for (int i = 0; i < 1000; i++) assert(sums[i] == i + 2);
