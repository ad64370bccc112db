__global__ void tiled_product(int n, const float *a, const float *b, float *c) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x]; // site: shared left[y]
        right[y][x] = b[(start + y) * n + column]; // site: global b[(start + y) * n + column]
        __syncthreads(); // site: barrier -2 +1
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        __syncthreads(); // site: barrier -4 -1
    }
    c[row * n + column] = sum;
}
// host
float matrix[48 * 48], *a, *b, *c;
for (int i = 0; i < 48 * 48; i++) matrix[i] = i % 48;
cudaMalloc(&a, sizeof matrix);
cudaMalloc(&b, sizeof matrix);
cudaMalloc(&c, sizeof matrix);
cudaMemcpy(a, matrix, sizeof matrix, cudaMemcpyHostToDevice);
cudaMemcpy(b, matrix, sizeof matrix, cudaMemcpyHostToDevice);
tiled_product<<<dim3(3, 3), dim3(16, 16)>>>(48, a, b, c);
cudaMemcpy(matrix, c, sizeof matrix, cudaMemcpyDeviceToHost);
cudaFree(a);
cudaFree(b);
cudaFree(c);
for (int i = 0; i < 48 * 48; i++) assert(matrix[i] == i % 48 * (47 * 48 / 2));
