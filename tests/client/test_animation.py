"""icuda::show keeps one picture for each call, and ends on the last frame."""

from tests.client.harness import Kernel

LOOP = """
__global__ void set(int *a, int value) { *a = value; }
%array int u[1]
%array int v[1] = -1
for (int t = 0; t < 300; t++) { set<<<1, 1>>>(u, t); icuda::show(u); icuda::show(v); }
cudaMemset(u, 0, sizeof(int));
"""


def frames_by_id(result):
    frames = {}
    for content in result.contents("display_data", "update_display_data"):
        display_id = content.get("transient", {}).get("display_id")
        if display_id and "image/png" not in content["data"]:
            frames.setdefault(display_id, []).append(content["data"]["text/plain"])
    return frames


def test_a_loop_updates_in_place_and_ends_on_its_last_frame(tmp_path):
    with Kernel(tmp_path) as kernel:
        first, second = kernel.ok(LOOP), kernel.ok(LOOP)
    u, v = frames_by_id(first).values()
    assert u[-1].startswith("u:") and "[299]" in u[-1]
    assert v[-1].startswith("v:") and "[-1]" in v[-1]
    assert len(u) < 300
    assert [launch["kernel"] for launch in first.metadata["launches"]] == ["set"]
    assert not frames_by_id(first).keys() & frames_by_id(second).keys()
