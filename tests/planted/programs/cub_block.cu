#include <cub/block/block_reduce.cuh>
__global__ void block_sum(const int *in, int *out) {
    using Reduce = cub::BlockReduce<int, 128>;
    __shared__ Reduce::TempStorage storage;
    int value = in[blockIdx.x * 128 + threadIdx.x]; // site: global in[blockIdx.x * 128 + threadIdx.x]
    int sum = Reduce(storage).Sum(value);
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
}
// host
int given[384], *in;
int result[3], *out;
for (int i = 0; i < 384; i++) given[i] = i / 128;
cudaMalloc(&in, sizeof given);
cudaMalloc(&out, sizeof result);
cudaMemcpy(in, given, sizeof given, cudaMemcpyHostToDevice);
block_sum<<<3, 128>>>(in, out);
cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
cudaFree(in);
cudaFree(out);
for (int i = 0; i < 3; i++) assert(result[i] == 128 * i);
