__global__ void local_table(const int *in, int *out) {
    int t = threadIdx.x, key = in[t], table[24];
    for (int k = 0; k < 24; k++) table[k] = k * t;
    table[23 - key] += 100; // site: local table[23 - key]
    int value = table[key]; // site: local table[key]
    out[t] = value; // site: global out[t]
}
// host
int given[48], *in;
int result[48], *out;
for (int i = 0; i < 48; i++) given[i] = i % 24;
cudaMalloc(&in, sizeof given);
cudaMalloc(&out, sizeof result);
cudaMemcpy(in, given, sizeof given, cudaMemcpyHostToDevice);
local_table<<<1, 48>>>(in, out);
cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
cudaFree(in);
cudaFree(out);
for (int i = 0; i < 48; i++) assert(result[i] == i % 24 * i);
