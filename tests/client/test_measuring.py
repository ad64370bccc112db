"""The figures that %timeit and %%tune give to scripts, and what a long sweep shows of them."""

import pytest


def amount(row, key):
    return row[key] * row["median_us"] / 1e6


def pictures(result):
    return [shown["data"] for shown in result.displays if "image/png" in shown["data"]]


def test_a_sweep_gives_each_row_its_size_and_rates(kernel):
    kernel.ok("int passes = 3;")
    result = kernel.ok(
        "%%tune T=float,double --over N=1<<12,1.5e3 --flops 2 * N * N * N"
        " --bytes passes * rows * N * sizeof(T)\n"
        "%array T x[N]\n"
        "int rows = 5;\n"
        "passes = 100;\n"
        "cudaMemset(x, 0, N * sizeof(T))"
    )
    rows = result.metadata["tune"]
    assert [(row["size"], row["params"]["N"]) for row in rows] == (
        [(1500, "1.5e3")] * 2 + [(4096, "1<<12")] * 2
    )
    for row in rows:
        width = {"float": 4, "double": 8}[row["params"]["T"]]
        assert amount(row, "bytes_per_s") == pytest.approx(3 * 5 * row["size"] * width)
        assert amount(row, "flops_per_s") == pytest.approx(2 * row["size"] ** 3)
    assert rows[0]["median_us"] <= rows[1]["median_us"]
    assert len(pictures(result)) == 2


def test_a_sweep_has_rates_without_sizes(kernel):
    kernel.ok("__global__ void k() { constexpr int STEP = 1; static_assert(STEP); }")
    rows = kernel.ok("%%tune STEP=0,4 --bytes 10 * STEP\nk<<<1, 1>>>();").metadata["tune"]
    assert amount(rows[0], "bytes_per_s") == pytest.approx(40)
    assert rows[1]["status"] == "does not compile"
    assert not {"size", "bytes_per_s"} & rows[1].keys()


def test_a_long_sweep_shows_its_best_and_keeps_every_row(kernel):
    values = ",".join(map(str, range(25)))
    result = kernel.ok(f"%%tune V={values} --over N=1,2\nif (V * N > 40) throw 1;")
    assert len(result.metadata["tune"]) == 50
    assert "Not listed: 40 slower and 1 failed." in result.text
    assert "the best 8 of 25 variants" in result.displays[-2]["data"]["text/html"]


def test_timeit_has_a_label_only_in_a_loop(kernel):
    result = kernel.ok("for (int n : {3, 2048}) {\n%timeit --flops n * n * n * 2 (void)n;\n}")
    figures = [shown["metadata"]["icuda"]["timeit"] for shown in result.displays]
    assert [each["label"] for each in figures] == ["line 2, n = 3", "line 2, n = 2048"]
    assert [amount(each, "flops_per_s") for each in figures] == pytest.approx([54, 2**34])
    assert "label" not in kernel.ok("%timeit (void)0;").metadata["timeit"]
