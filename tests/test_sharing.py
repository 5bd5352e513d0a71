"""Files that several ranks write, on one host and on two.

The hosts of the rig share a page cache, so no write is ever lost there. The tests trace the writes
instead, and look for what would lose one elsewhere: a page with two writers (NFS), or bytes that a
rank writes though they are another's (data sieving). The file system's type is a mock, and it has
no locks at all, so nothing can lean on one.
"""

import json
import os
import re
import subprocess
from collections import defaultdict, namedtuple
from pathlib import Path

import h5py
import numpy as np
import pytest
from rigs.trouble import JOBS, errors, leftovers, noise, require_namespaces, rig
from support import PROGRAM, ROOT, read

PAGE = 65536  # the largest that hosts have
Write = namedtuple("Write", "rank offset size path")
LAYOUTS = {
    "chunks": {"chunks": [25, 1500]},
    "small_chunks": {"chunks": [5, 100]},
    "contiguous": {"chunks": "none"},
    "gzip": {"chunks": [25, 1500], "compressor": "gzip"},
    "blosc": {"chunks": [25, 1500], "compressor": "blosc"},
    "zstd": {"chunks": [25, 1500], "compressor": "zstd"},
}


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


def component(name):
    """Open MPI's name for one of its I/O components; ROMIO's has a version in it."""
    listed = subprocess.run(["ompi_info"], capture_output=True, text=True, check=True).stdout
    found = re.search(rf"MCA io: ({name}\w*)", listed)
    if not found:
        pytest.skip(f"this Open MPI has no {name}")
    return {"OMPI_MCA_io": found[1]}


def collective_under(io):
    """Open MPI 5 drops the hint that keeps its ROMIO from sieving."""
    return "funnelled" if component(io)["OMPI_MCA_io"] == "romio341" else "collective"


def traced(mill, job, hosts, each, env=None, status=0, **settings):
    """Runs a job with `each` ranks on each host, and gives its result and its writes."""
    trace = Path("trace.log").resolve()
    trace.write_text("")
    env = rig(trace=trace, lacks="locks", **settings) | (env or {})
    if hosts == 1:
        result = mill.run(job, "--report", "run.json", ranks=each, env=env, status=status)
    else:
        require_namespaces("ip")
        result = subprocess.run(
            [ROOT / "tests/rigs/two_hosts.sh", PROGRAM, "run", mill.save(job), "--report=run.json"],
            env=os.environ | env | {"RANKS_PER_HOST": str(each)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stderr
    lines = (line.split(" ", 3) for line in trace.read_text().splitlines())
    return result, [Write(*map(int, line[:3]), line[3]) for line in lines]


def shared_pages(writes):
    writers = defaultdict(set)
    for write in writes:
        for page in range(write.offset // PAGE, (write.offset + write.size - 1) // PAGE + 1):
            writers[write.path, page].add(write.rank)
    return [page for page, ranks in writers.items() if len(ranks) > 1]


def writers(writes, name):
    return {write.rank for write in writes if name in write.path}


def modes_used():
    passes = json.loads(Path("run.json").read_text())["passes"]
    return {each["writes"] for each in passes if "writes" in each}


def columns(layout, path="out.h5"):
    """A job whose tiles are narrow, so that in a contiguous array the ranks' bytes alternate."""
    x = noise(45, 30_011).round(1)
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=(25, 500), compression="lzf")
    return x, {
        "input": {"files": "in.h5"},
        "output": {"path": path, "dataset": "x", **LAYOUTS[layout]},
        "resources": {"memory": "4MiB"},
    }


def assert_no_sieving(writes, x):
    """Several ranks write the values once, and some metadata; or there is only one writer."""
    staged = [write for write in writes if write.path.endswith("/staged")]
    if modes_used() == {"funnelled"}:
        assert writers(staged, "") == {0}
    else:
        assert len(writers(staged, "")) > 1
        assert sum(write.size for write in staged) < x.nbytes * 1.1


@pytest.mark.parametrize(
    "layout, system, io",
    [
        ("chunks", "nfs", "ompio"),
        ("contiguous", "nfs", "romio"),
        ("gzip", "", "ompio"),
        ("blosc", "nfs", "romio"),
        long("zstd", "", "romio"),
        long("small_chunks", "nfs", "ompio"),
    ],
)
def test_across_hosts_without_coherent_caches_one_rank_writes(mill, layout, system, io):
    x, job = columns(layout)
    writes = traced(mill, job, 2, 2, component(io), system=system)[1]
    assert (read("out.h5", "x") == x).all()
    assert modes_used() == {"funnelled"}
    assert writers(writes, "/staged") == {0}
    assert all(rank["read_bytes"] for rank in json.loads(Path("run.json").read_text())["ranks"])


@pytest.mark.parametrize(
    "layout, system, io",
    [
        ("chunks", "lustre", "ompio"),
        ("chunks", "gpfs", "romio"),
        ("contiguous", "lustre", "ompio"),
        ("contiguous", "lustre", "romio"),
        ("gzip", "lustre", "romio"),
        long("gzip", "lustre", "ompio"),
        long("small_chunks", "lustre", "ompio"),
        long("small_chunks", "lustre", "romio"),
    ],
)
def test_across_hosts_with_coherent_caches_writes_are_collective(mill, layout, system, io):
    x, job = columns(layout)
    writes = traced(mill, job, 2, 1, component(io), system=system)[1]
    assert (read("out.h5", "x") == x).all()
    assert modes_used() == {collective_under(io)}
    assert_no_sieving(writes, x)


@pytest.mark.parametrize("layout, mode", [("contiguous", "collective"), ("chunks", "independent")])
def test_romio_does_not_sieve_on_one_host(mill, layout, mode):
    x, job = columns(layout)
    writes = traced(mill, job, 1, 3, component("romio"))[1]
    assert (read("out.h5", "x") == x).all()
    assert_no_sieving(writes, x)
    assert modes_used() == {collective_under("romio") if mode == "collective" else mode}


@pytest.mark.parametrize(
    "path, system, io, env",
    [
        ("at 12:30/out.h5", "", "romio", {}),
        ("out.nc", "nfs", "romio", {}),
        ("out.h5", "", "ompio", {"OMPI_MCA_fbtl_posix_write_datasieving": "1"}),
    ],
)
def test_mpi_io_is_not_used_where_it_would_fail_or_sieve(mill, path, system, io, env):
    x, job = columns("contiguous", path)
    writes = traced(mill, job, 1, 3, component(io) | env, system=system)[1]
    assert (read(path, "x") == x).all()
    assert modes_used() == {"funnelled"} and writers(writes, "/staged") == {0}


@pytest.mark.parametrize(
    "layout, system, modes",
    [
        ("chunks", "", ["independent", "funnelled"]),
        ("chunks", "lustre", ["independent", "collective"]),
        ("zstd", "gpfs", ["collective", "collective"]),
        ("gzip", "gpfs", ["funnelled", "collective"]),
        ("gzip", "nfs", ["funnelled", "funnelled"]),
    ],
)
def test_the_plan_says_how_a_file_would_be_written(mill, layout, system, modes):
    plan = ["plan", mill.save(columns(layout, "not/yet/out.h5")[1]), "--ranks", 4]
    (array,) = json.loads(mill(*plan, "--json", env=rig(system=system)).stdout)["arrays"]
    assert [array["writes"], array["writes_across_hosts"]] == modes
    words = mill(*plan, env=rig(system=system)).stdout
    assert "writes are {} on one host, {} on several".format(*modes) in words


@pytest.mark.parametrize("layout", ["chunks", "gzip"])
def test_a_funnel_meets_a_quota(mill, layout):
    quota = {"action": "quota", "calls": "write", "path": "/staged", "at": 40, "system": "nfs"}
    result = mill.run(columns(layout)[1], ranks=3, status=1, env=rig(**quota))
    (error,) = errors(result)
    assert "quota" in error
    assert not Path("out.h5").exists() and not leftovers()


@pytest.mark.parametrize("first, then", [("nfs", ""), ("", "nfs")])
def test_a_stopped_run_goes_on_in_another_mode(mill, first, then):
    x, job = columns("zstd")
    stop = {"action": "USR1", "calls": "read", "path": "in.h5", "rank": 1, "at": 15}
    mill.run(job, ranks=2, status=75, env=rig(system=first, **stop))
    mill.run(job, "--report", "run.json", ranks=3, env=rig(system=then))
    assert (read("out.h5", "x") == x).all()
    ranks = json.loads(Path("run.json").read_text())["ranks"]
    assert 0 < sum(rank["written_bytes"] for rank in ranks) < x.nbytes


def test_no_page_of_a_store_or_its_journal_has_two_writers(mill):
    x, job = columns("chunks", "out.zarr")
    writes = traced(mill, job, 2, 2, system="nfs")[1]
    assert (read("out.zarr", "x") == x).all()
    assert len(writers(writes, "/digests")) > 1
    assert not shared_pages(writes)


def odd_rechunk():
    """No piece of it is a whole number of pages."""
    x = noise(95, 8191).round()
    with h5py.File("in/maps.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=(1, 8191), compression="lzf")
    return {
        "input": {"files": "in/maps.h5"},
        "output": {"path": "out/o.zarr", "dataset": "g/x", "chunks": [95, 250]},
        "resources": {"memory": "2MiB"},
    }


def large_correlation():
    np.save("in/x.npy", noise(601, 2003))
    return {
        "input": {"files": "in/x.npy"},
        "statistics": {"corrcoef": {"axis": 1}},
        "output": {"path": "out/o.zarr", "dataset": "g/x", "array": False},
        "resources": {"memory": "3MiB"},
    }


@pytest.mark.parametrize(
    "make",
    [odd_rechunk, JOBS["wide"], large_correlation],
    ids=["rechunk", "reduction", "correlation"],
)
def test_no_page_of_scratch_has_two_writers(mill, make):
    Path("in").mkdir()
    job = make()
    job["resources"]["scratch"] = "scratch"
    writes = traced(mill, job, 2, 2, system="nfs")[1]
    mill("verify", "job.yaml")
    values = [write for write in writes if write.path.startswith("scratch/") and write.size > 1024]
    assert {rank // 2 for rank in writers(values, "")} == {0, 1}
    assert not shared_pages(writes)
