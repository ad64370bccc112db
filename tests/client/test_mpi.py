"""`icuda run` under Open MPI's mpirun, on this machine alone, and under played launchers."""

import os
import shutil
import socket
import subprocess

import pytest
import toolkit
from harness import BINARY, PATIENCE_S, on_gpu

PROGRAM = """\
#include <mpi.h>
#include <stdio.h>
#include <string.h>
__global__ void fill(int *a, int n, int v) { if (threadIdx.x < n) a[threadIdx.x] = v; }
int main(int argc, char **argv) {
    int rank, count, *a, mine, sum, first = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *slip = argc > 1 && rank == 1 ? argv[1] : "";
    if (scanf("%d", &first) == 1) printf("rank %d read\\n", rank);
    cudaGetDeviceCount(&count);
    cudaSetDevice(rank % count);
    cudaMalloc(&a, 8 * sizeof(int));
    fill<<<1, 32>>>(a, strcmp(slip, "overrun") ? 8 : 9, first + rank);
    cudaMemcpy(&mine, a, sizeof mine, cudaMemcpyDeviceToHost);
    if (!strcmp(slip, "abort")) MPI_Abort(MPI_COMM_WORLD, 7);
    MPI_Allreduce(strcmp(slip, "device") ? &mine : a, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d has %d\\n", rank, sum);
    MPI_Finalize();
}
"""
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
needs_mpi = pytest.mark.skipif(
    not all(map(shutil.which, ("mpirun", "mpicxx", "ompi_info"))), reason="needs Open MPI"
)


@pytest.fixture
def run(tmp_path):
    def run(*arguments, code=PROGRAM, launcher=("mpirun", "-n", "2"), env=OPEN_MPI, **options):
        (tmp_path / "prog.cu").write_text(code)
        return subprocess.run(
            [*launcher, BINARY, "run", "prog.cu", *arguments],
            cwd=tmp_path,
            env=os.environ | env,
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
            **{"input": ""} | options,
        )

    return run


@needs_mpi
def test_each_rank_is_checked_and_rank_0_has_stdin(run, tmp_path):
    env = OPEN_MPI | {"ICUDA_CACHE_DIR": str(tmp_path / "cold")}
    job = run(input="40\n", env=env)
    assert job.returncode == 0, job.stderr
    assert sorted(job.stdout.splitlines()) == ["rank 0 has 42", "rank 0 read", "rank 1 has 42"]
    assert "[rank 0] Checked: 1 of 1" in job.stderr and "[rank 1] Checked: 1 of 1" in job.stderr
    assert run(env=env).stderr.count("(cached)") == 2


@needs_mpi
def test_one_ranks_bad_access_ends_the_job_with_its_whole_report(run):
    job = run("--", "overrun")
    assert (job.returncode, job.stdout) == (1, "")
    assert "past the end of a[8]\n[rank 1]   prog.cu:4   __global__ void fill" in job.stderr
    assert "[rank 1] InvalidAccess" in job.stderr and "[rank 0] InvalidAccess" not in job.stderr


@needs_mpi
def test_an_abort_gives_the_job_its_status(run):
    assert run("--", "abort").returncode == 7


@needs_mpi
def test_a_device_pointer_that_mpi_cannot_reach_is_named(run):
    if on_gpu() and b"cuda_support:value:true" in subprocess.check_output(
        ["ompi_info", "--parsable", "--all"]
    ):
        pytest.skip("this MPI is CUDA-aware")
    job = run("--", "device")
    assert job.returncode == 1
    assert "[rank 1] InvalidAccess: MPI_Allreduce is given a device pointer, into a," in job.stderr
    assert "[rank 1]   prog.cu:17 " in job.stderr


@needs_mpi
def test_a_makefiles_flags_work_too(run):
    given = subprocess.check_output(["mpicxx", "-show"], text=True).split()
    job = run("-ccbin", "mpicxx", *(word for word in given if word[:2] in ("-I", "-L", "-l")))
    assert job.returncode == 0 and "rank 1 has 3" in job.stdout, job.stderr


@needs_mpi
@pytest.mark.skipif(not toolkit.has_nvcc(), reason="needs nvcc")
def test_a_notebook_starts_a_job(start_kernel, tmp_path):
    (tmp_path / "prog.cu").write_text(PROGRAM)
    kernel = start_kernel(env=OPEN_MPI | {"ICUDA_DEVICE": "cpu"})
    assert "rank 1 has 3" in kernel.ok("!mpirun -n 2 icuda run prog.cu").stdout
    built = kernel.ok("!nvcc -ccbin mpicxx prog.cu -o a -lmpi && mpirun -n 2 ./a")
    assert "rank 1 has 3" in built.stdout and "[rank 0] Checked" in built.stderr


def test_a_missing_mpi_has_its_remedy(run, tmp_path):
    wrapper = tmp_path / "mpicxx"
    wrapper.write_text("#!/bin/sh\necho c++\n")
    wrapper.chmod(0o755)
    job = run("-ccbin", wrapper, launcher=())
    assert job.returncode == 1 and "mpicxx on PATH" in job.stderr


@pytest.mark.parametrize(
    ("env", "start"),
    [
        ({"PMI_RANK": "3", "PMI_SIZE": "4"}, "[rank 3] CompileError"),
        ({"SLURM_PROCID": "2", "SLURM_STEP_NUM_TASKS": "4"}, "[rank 2] CompileError"),
        ({"SLURM_PROCID": "0", "SLURM_NTASKS": "4"}, "CompileError"),  # A batch script's own.
    ],
)
def test_other_launchers_ranks_label_reports(run, env, start):
    job = run(code="int main() { return missing; }", launcher=(), env=env)
    assert job.stderr.startswith(start)


def test_the_launchers_socket_reaches_the_program(run):
    code = """#include <stdlib.h>
    #include <unistd.h>
    int main() { return write(atoi(getenv("PMI_FD")), "init", 4) != 4; }"""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        fd = theirs.fileno()
        job = run(code=code, launcher=(), env={"PMI_FD": str(fd)}, pass_fds=[fd])
        assert job.returncode == 0 and ours.recv(4) == b"init"
