__global__ void transpose(int n, const float *in, float *out) {
    __shared__ float tile[16][17];
    int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 16, top = blockIdx.y * 16;
    tile[y][x] = in[(top + y) * n + left + x]; // site: fill +2
    __syncthreads(); // site: barrier -1 +1
    float value = tile[x][y]; // site: shared tile[x]
    out[(left + y) * n + top + x] = value; // site: global out[(left + y) * n + top + x]
}
// host
float matrix[48 * 48], *in, *out;
for (int i = 0; i < 48 * 48; i++) matrix[i] = i;
cudaMalloc(&in, sizeof matrix);
cudaMalloc(&out, sizeof matrix);
cudaMemcpy(in, matrix, sizeof matrix, cudaMemcpyHostToDevice);
transpose<<<dim3(3, 3), dim3(16, 16)>>>(48, in, out);
cudaMemcpy(matrix, out, sizeof matrix, cudaMemcpyDeviceToHost);
cudaFree(in);
cudaFree(out);
for (int i = 0; i < 48 * 48; i++) assert(matrix[i] == i % 48 * 48 + i / 48);
