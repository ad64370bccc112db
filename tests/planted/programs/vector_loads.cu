__global__ void vector_loads(int n, const float4 *in, float2 *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 four = in[i]; // site: global in[i]
    out[i] = make_float2(four.x + four.y, four.z + four.w);
}
// host
float4 given[90], *in;
float2 result[90], *out;
for (int i = 0; i < 90; i++) given[i] = make_float4(i, 1, 2, 3);
cudaMalloc(&in, sizeof given);
cudaMalloc(&out, sizeof result);
cudaMemcpy(in, given, sizeof given, cudaMemcpyHostToDevice);
vector_loads<<<3, 32>>>(90, in, out);
cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
cudaFree(in);
cudaFree(out);
for (int i = 0; i < 90; i++) assert(result[i].x == i + 1 && result[i].y == 5);
