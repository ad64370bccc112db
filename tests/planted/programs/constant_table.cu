__constant__ int squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};
__constant__ double scales[8];
__global__ void constant_table(const int *in, double *out) {
    int key = in[threadIdx.x]; // site: global in[threadIdx.x]
    int square = squares[key]; // site: constant squares[key]
    double scale = scales[7 - key]; // site: constant scales[7 - key]
    out[threadIdx.x] = square * scale;
}
// host
int given[40], *in;
double result[40], *out;
for (int i = 0; i < 40; i++) given[i] = i % 8;
cudaMalloc(&in, sizeof given);
cudaMalloc(&out, sizeof result);
cudaMemcpy(in, given, sizeof given, cudaMemcpyHostToDevice);
double twos[8] = {2, 2, 2, 2, 2, 2, 2, 2};
cudaMemcpyToSymbol(scales, twos, sizeof twos);
constant_table<<<1, 40>>>(in, out);
cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
cudaFree(in);
cudaFree(out);
for (int i = 0; i < 40; i++) assert(result[i] == 2 * (i % 8) * (i % 8));
