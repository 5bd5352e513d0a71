"""A C program plans, runs and verifies lines of `compute` through the library."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rigs.trouble import noise
from support import LIBRARIES, PROGRAM, ROOT, read

SOURCE = r"""
#include <slabmill.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int provided, rank;
    sm_prepare_mpi();
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sm_job *job = NULL;
    sm_error err;
    char *plan = NULL;
    sm_status rc = sm_job_parse("inputs: {a: {files: a.npy}}\noutput: {path: o.h5}", &job, &err);
    if (rc == SM_OK) rc = sm_job_set(job, "inputs.b.files", "b.npy", &err);
    if (rc == SM_OK) rc = sm_job_set(job, "compute", argv[1], &err);
    if (rc == SM_OK) rc = sm_plan(job, 2, &plan, &err);
    if (rc == SM_OK) rc = sm_run(rank ? NULL : job, MPI_COMM_WORLD, NULL, &err);
    if (rc == SM_OK) rc = sm_verify(job, MPI_COMM_WORLD, NULL, &err);
    if (rank == 0) puts(rc == SM_OK ? plan : err.message);
    sm_job_free(job);
    MPI_Finalize();
    return (int)rc;
}
"""


@pytest.mark.skipif(LIBRARIES == float("inf"), reason="the library needs the sanitizers' own")
def test_lines_through_the_library(mill):
    a, b = noise(5, 300), noise(300, seed=1)
    np.save("a.npy", a)
    np.save("b.npy", b)
    Path("lines.c").write_text(SOURCE)
    flags = [f"-I{ROOT}/include", f"-L{PROGRAM.parent}", f"-Wl,-rpath,{PROGRAM.parent}"]
    subprocess.run(["mpicc", "lines.c", *flags, "-lslabmill", "-o", "lines"], check=True)

    def run(*command):
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    done = run("mpirun", "-n", "2", "./lines", "y = a * b\ny, top = y - y.mean(), y.max(1)")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [line["shape"] for line in json.loads(done.stdout)["lines"]] == [[5, 300], [5, 300], [5]]
    assert_allclose(read("o.h5", "y"), a * b - (a * b).mean(), atol=1e-14)
    assert_allclose(read("o.h5", "top"), (a * b).max(1))

    refused = run("./lines", "y = a.T * b")
    assert refused.returncode == 2 and "(300, 5) and (300,)" in refused.stdout
