"""The wheel of `make wheel`, installed after the checkout that built it has gone."""

import json
import platform
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from environments import (
    FIRST_NOTEBOOK,
    ROOT,
    Environment,
    attempt,
    check_first_notebook,
    clone,
    files_naming,
    machine_toolkit,
    run,
    without_toolkit,
    write_notebook,
)

pytestmark = pytest.mark.timeout(1200)  # The first test waits for a whole build.

OF_EVERY_SYSTEM = {"c", "m", "dl", "rt", "pthread", "resolv", "z", "gcc_s", "stdc++"}
COLAB = ("ipython==7.34.*", "ipykernel==6.17.*", "jupyter_client==7.4.*")
THRUST = """\
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
thrust::device_vector<int> sevens(6, 7);
printf("%d\\n", thrust::reduce(sevens.begin(), sevens.end()));"""
CURAND = """\
#include <curand_kernel.h>
__global__ void draw(float *out) {
    curandStatePhilox4_32_10_t state;
    curand_init(1, 0, 0, &state);
    *out = curand_uniform(&state) > 0;
}
%array float drawn[1]
draw<<<1, 1>>>(drawn);
%array float one[1] = 1
%compare drawn one"""


@dataclass
class Wheel:
    path: Path
    checkout: Path  # It is no longer there.


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    checkout = clone(tmp_path_factory.mktemp("checkout"))
    for fetched in (".venv", ".nvdisasm", ".cuda12"):
        (checkout / fetched).symlink_to(ROOT / fetched)
    run("make", "wheel", cwd=checkout, **machine_toolkit())
    (built,) = checkout.glob("dist/*")
    path = Path(shutil.copy(built, tmp_path_factory.mktemp("wheel")))
    shutil.rmtree(checkout)
    return Wheel(path, checkout)


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    environment = Environment.create(tmp_path_factory.mktemp("wheel-env") / "my env")
    environment.install(wheel.path, "nbconvert", "papermill", "ipykernel", "numpy")
    return environment


def with_extra(wheel, extra, folder):
    without_toolkit()
    environment = Environment.create(folder)
    environment.install(f"{wheel.path}[{extra}]")
    return environment


def test_nbconvert_runs_the_first_notebook(installed, tmp_path):
    check_first_notebook(installed.execute(FIRST_NOTEBOOK, tmp_path, **machine_toolkit()))


def test_papermill_sets_a_variable(installed, tmp_path):
    path = write_notebook(tmp_path, defaults="int n = 1;", use='printf("%d\\n", n * 7);')
    notebook = json.loads(path.read_text())
    notebook["cells"][0]["metadata"]["tags"] = ["parameters"]
    path.write_text(json.dumps(notebook))
    papermill = [installed.prefix / "bin/papermill", path, "-", "-p", "n", "6"]
    output = run(*papermill, cwd=tmp_path, HOME=tmp_path, **machine_toolkit())
    assert json.loads(output)["cells"][-1]["outputs"][0]["text"] == ["42\n"]


def test_the_command_has_the_version_of_the_wheel(wheel, installed):
    version = wheel.path.name.split("-")[1]
    assert run(installed.prefix / "bin/icuda", "--version") == f"icuda {version}\n"


def test_doctor_finds_the_kernelspec(installed, tmp_path):
    path = f"{installed.prefix}/bin:/usr/bin:/bin"
    report = run("icuda", "doctor", PATH=path, HOME=tmp_path, **machine_toolkit())
    assert f"ok       kernelspec     {installed.prefix}/share/jupyter/kernels/icuda\n" in report


def test_the_editors_extension_is_where_jupyterlab_looks(installed):
    folder = installed.prefix / "share/jupyter/labextensions/icuda"
    assert {path.name for path in folder.iterdir()} == {
        path.name for path in ROOT.glob("package/labextension/*")
    }


def test_nothing_installed_names_the_checkout(wheel, installed):
    assert files_naming(wheel.checkout, installed.files()) == []
    assert files_naming(ROOT, installed.files()) == []


def loaded_by(program):
    """The file of each library, by its name."""
    listing = run("ldd", program)
    assert "not found" not in listing
    return dict(re.findall(r"lib(\S+?)\.so\S* => (.*) \(", listing))


def test_the_kernel_loads_its_own_libraries_but_for_those_of_every_system(installed):
    home = installed.prefix / "libexec/icuda"
    loaded = loaded_by(home / "icuda")
    carried = {name for name, path in loaded.items() if Path(path).parent == home / "lib"}
    assert "zmq" in carried
    assert carried == loaded.keys() - OF_EVERY_SYSTEM


@pytest.mark.parametrize("major", [12, 13])
def test_a_worker_shows_cells_none_of_its_libraries(installed, major):
    worker = installed.prefix / f"libexec/icuda/icuda-worker-{major}"
    assert loaded_by(worker).keys() <= {"c", "m"}
    exported = run("nm", "--dynamic", "--defined-only", "--just-symbols", worker).split()
    assert "cudaMalloc" in exported
    prefixes = ("g_", "json_", "png_", "jpeg_", "dw", "elf_", "inflate", "archive_", "exif_")
    assert not [name for name in exported if name.startswith(prefixes)]


def test_every_library_has_its_notice(installed):
    notices = installed.prefix / "share/doc/icuda/libraries"
    rows = re.findall(r"^(lib\S+) (\S+) \S+=\S+$", (notices / "README.txt").read_text(), re.M)
    carried = {path.name for path in (installed.prefix / "libexec/icuda/lib").iterdir()}
    assert carried | {"libglib-2.0.a", "libdw.a", "libcsv.a", "libarchive.a"} <= dict(rows).keys()
    for _, package in rows:
        assert "copyright" in (notices / f"{package}.txt").read_text("latin-1").lower()


def test_the_tag_names_the_newest_glibc_that_is_used(wheel, installed):
    home = installed.prefix / "libexec/icuda"
    symbols = run("objdump", "--dynamic-syms", *home.glob("*icuda*"), *home.glob("lib/*"))
    newest = max(map(int, re.findall(r"GLIBC_2\.(\d+)", symbols)))
    tagged = int(re.search(r"manylinux_2_(\d+)_", wheel.path.name)[1])
    assert newest <= tagged
    if platform.libc_ver()[1] <= "2.36":  # On Debian 12 or before, it is for Colab's Ubuntu 22.04.
        assert tagged <= 35


def test_the_cuda_extra_is_a_whole_toolkit(wheel, tmp_path):
    environment = with_extra(wheel, "cuda", tmp_path / "env")
    options = {"before": without_toolkit()}
    check_first_notebook(environment.execute_by_other_jupyter(FIRST_NOTEBOOK, tmp_path, **options))

    report = run(*without_toolkit(), environment.prefix / "bin/icuda", "doctor", HOME=tmp_path)
    for piece in ("headers", "NVRTC", "nvcc", "nvdisasm"):
        assert re.search(f"^ok +{piece} .*{re.escape(str(environment.prefix))}", report, re.M)

    notebook = write_notebook(tmp_path, curand=CURAND, sass="%sass draw", thrust=THRUST)
    cells = environment.execute_by_other_jupyter(notebook, tmp_path, **options)
    assert "EXIT" in cells["sass"]
    assert "\n42\n" in cells["thrust"]


def test_the_cuda12_extra_runs_the_first_notebook(wheel, tmp_path):
    environment = with_extra(wheel, "cuda12", tmp_path / "env")
    options = {"before": without_toolkit()}
    check_first_notebook(environment.execute_by_other_jupyter(FIRST_NOTEBOOK, tmp_path, **options))


def check_magics(environment, folder, *before, **variables):
    """The client tests of %load_ext icuda, with this environment's ipykernel and package."""
    pytest_line = [sys.executable, "-m", "pytest", "-n2"]
    pytest_line += ["tests/client/test_python_magics.py", "tests/client/test_python_drafts.py"]
    python = environment.prefix / "bin/python"
    report = run(*before, *pytest_line, cwd=ROOT, ICUDA_PYTHON=python, HOME=folder, **variables)
    assert re.search(r" \d+ passed in ", report)


def test_the_extension_loads_in_ipykernel(installed, tmp_path):
    check_magics(installed, tmp_path, **machine_toolkit())


def test_the_extension_loads_with_colabs_packages_compiler_and_cuda(wheel, tmp_path):
    environment = with_extra(wheel, "cuda12", tmp_path / "env")
    environment.install(*COLAB, "numpy")
    if not (compiler := shutil.which("g++-11")):
        pytest.skip("needs g++-11")
    check_magics(environment, tmp_path, *without_toolkit(), CXX=compiler)


def test_the_package_finds_its_programs_under_any_prefix(wheel, installed, tmp_path):
    python = installed.prefix / "bin/python"
    run(python, "-m", "pip", "install", "--target", tmp_path / "target", wheel.path)
    script = "import icuda; icuda.run('int a = 6 * 7;'); print(icuda.array('a'), icuda.__file__)"
    settings = {"HOME": tmp_path, "PYTHONPATH": tmp_path / "target", **machine_toolkit()}
    assert run(python, "-c", script, **settings) == f"42 {tmp_path}/target/icuda/__init__.py\n"


def test_with_no_toolkit_doctor_names_the_extra(installed, tmp_path):
    doctor = attempt(*without_toolkit(), installed.prefix / "bin/icuda", "doctor", HOME=tmp_path)
    assert doctor.returncode == 1
    assert "[cuda] extra" in doctor.stdout


def test_pip_uninstalls_all_of_it(wheel, tmp_path):
    environment = Environment.create(tmp_path / "env")
    environment.install(wheel.path)
    files = environment.files()
    run(environment.prefix / "bin/pip", "uninstall", "--yes", "icuda")
    assert [path for path in files if path.exists()] == []
