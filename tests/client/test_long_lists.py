"""The magics that list things, in notebooks that have very many."""

import re

KERNEL = "__global__ void k{0}(int *p) {{ __shared__ int s[{1}]; s[*p] = p[1]; *p = s[p[2]]; }}"


def lines(form, count):
    return "\n".join(form.format(i, i + 2) for i in range(count))


def shared_bytes(listing):
    return {
        name: int(size) for name, size in re.findall(r"^(k\S+) +\d+ +\d+ +(\d+)", listing, re.M)
    }


def test_kernels_compiles_only_what_has_changed(start_kernel, tmp_path):
    kernel = start_kernel(env={"ICUDA_CACHE_DIR": tmp_path / "cache"})
    kernel.ok("#define N 3\n" + KERNEL.format("n", "N") + "\n" + lines(KERNEL, 30))
    kernel.ok("template <int M> " + KERNEL.format("t", "M"))
    kernel.ok("%array int x[3] = 0\nkt<5><<<1, 1>>>(x);\nkt<6><<<1, 1>>>(x);\nk1<<<1, 1>>>(x);")
    wanted = {f"k{i}": 4 * (i + 2) for i in range(30)} | {"kn": 12, "kt<5>": 20, "kt<6>": 24}

    def list_and_count_builds():
        before = set((tmp_path / "cache").rglob("*.cubin"))
        assert before
        assert shared_bytes(kernel.ok("%kernels").text) == wanted
        return len(set((tmp_path / "cache").rglob("*.cubin")) - before)

    assert list_and_count_builds() == 0
    kernel.ok("#define N 7")
    wanted["kn"] = 28
    assert list_and_count_builds() == 1


def test_a_kernel_that_new_flags_break_does_not_hide_the_others_of_its_cell(kernel):
    kernel.ok("%flags -DN=3")
    kernel.ok(KERNEL.format("n", "N") + KERNEL.format(0, 2))
    kernel.ok("%flags -DN=nothing")
    listing = kernel.ok("%kernels").text
    assert shared_bytes(listing) == {"k0": 8}
    assert "kn: does not compile" in listing


def test_kernels_counts_those_that_it_leaves_out(kernel):
    kernel.ok(lines("__global__ void k{}() {{}}", 203))
    listing = kernel.ok("%kernels").text
    assert list(shared_bytes(listing)) == [f"k{i}" for i in range(200)]
    assert "... and 3 more rows" in listing


def test_arrays_shows_names_first_and_counts_all(kernel):
    kernel.ok("for (int i = 0; i < 1023; i++) { void *p; cudaMalloc(&p, 1024); }")
    kernel.ok("%array char last[1024]")
    rows = kernel.ok("%arrays").text.splitlines()
    assert rows[1].startswith("last ")
    assert sum(row.startswith("(unnamed") for row in rows) == 100
    assert rows[-3] == "... and 923 more rows"
    assert re.fullmatch(r"1(\.0+)? MiB in all\.", rows[-2])
    assert "releases the 1023 " in rows[-1]


def test_arrays_and_who_stop_at_a_thousand_names(kernel):
    kernel.ok("void *make() { void *p; cudaMalloc(&p, 8); return p; }")
    kernel.ok(lines("void *p{} = make();", 1002))
    for magic, last, more in ("%arrays", 999, 2), ("%who", 998, 3):
        listing = kernel.ok(magic).text
        assert re.findall(r"^p(\d+) ", listing, re.M) == [str(i) for i in range(last + 1)]
        assert f"... and {more} more rows" in listing
