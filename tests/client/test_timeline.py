"""The spans in a profile's metadata."""

SETUP = """
__global__ void gather(float *out, const int *at) { out[at[threadIdx.x]] = 1; }
%array float x[32]
%array int at[32] = 31 - i
float *host; cudaMallocHost(&host, 128);
cudaStream_t up, down; cudaStreamCreate(&up); cudaStreamCreate(&down);
cudaEvent_t done; cudaEventCreate(&done);
"""

CHAIN = """%%profile
cudaMemsetAsync(x, 0, 128, up);
cudaStreamSynchronize(up);
gather<<<1, 32, 0, up>>>(x, at);
cudaEventRecord(done, up);
cudaStreamWaitEvent(down, done);
cudaMemcpyAsync(host, x, 128, cudaMemcpyDeviceToHost, down);
"""


def test_spans_that_wait_for_each_other_follow_each_other(start_kernel):
    kernel = start_kernel()
    assert kernel.run(SETUP).status == "ok"
    result = kernel.run(CHAIN)
    timeline = result.metadata["timeline"]
    spans = timeline["spans"]
    assert [(s["kind"], s["name"], s["stream"], s.get("bytes")) for s in spans] == [
        ("fill", "fill", "up", 128),
        ("kernel", "gather", "up", None),
        ("copy", "device to host", "down", 128),
    ]
    assert spans[0]["start_us"] == timeline["overlap_us"] == timeline["omitted"] == 0
    assert timeline["busy_us"] <= timeline["span_us"]
    assert "Checked: 1 of 1" in result.text  # The devices were idle, so the check had time.
    assert "A check ran beside" not in result.text
