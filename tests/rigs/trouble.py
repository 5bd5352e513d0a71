"""Runs of slabmill under faults.c, and jobs of every kind to break with it.

A job reads from in/ and writes to out/, in the working directory.
"""

import contextlib
import functools
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import time
import warnings
from collections import namedtuple
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr
from support import ROOT

CHANGES = "write,reserve,close,sync,rename,mkdir"
Call = namedtuple("Call", "rank kind path")


@functools.cache
def library():
    source = ROOT / "tests/rigs/faults.c"
    built = ROOT / "build-rigs" / f"faults-{hashlib.sha1(source.read_bytes()).hexdigest()[:12]}.so"
    if not built.exists():
        built.parent.mkdir(exist_ok=True)
        draft = built.with_suffix(f".{os.getpid()}")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", draft, source, "-ldl"], check=True)
        draft.rename(built)
    return built


def rig(**settings):
    """The environment for a run; the settings are those of faults.c, in lower case."""
    litter = Path(f"{Path.cwd()}-mpi")  # a killed MPI leaves files behind
    litter.mkdir(exist_ok=True)
    return {
        "LD_PRELOAD": str(library()),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        "TMPDIR": str(litter),
        "OMPI_MCA_btl_vader_backing_directory": str(litter),
        "OMPI_MCA_btl_sm_backing_directory": str(litter),
    } | {f"RIG_{name.upper()}": str(value) for name, value in settings.items()}


def logged(mill, job, *args, calls, ranks=1, status=0, **settings):
    """Runs a job, and gives its result and the calls of those kinds that it made."""
    log = Path("calls.log")
    log.write_text("")
    env = rig(calls=calls, log=log, **settings)
    result = mill.run(job, *args, ranks=ranks, status=status, env=env)
    lines = (line.split(" ", 2) for line in log.read_text().splitlines())
    return result, [Call(int(rank), kind, path) for rank, kind, path in lines]


@contextlib.contextmanager
def held(mill, job, status=0, **settings):
    """Keeps a run waiting at a call, and lets it end afterwards. Gives its process, which then has
    `messages`."""
    gate, file = Path("gate"), Path("held.yaml")
    file.write_text(json.dumps(job))
    with subprocess.Popen(
        mill.command("run", file),
        env=os.environ | rig(action="hold", gate=gate, **settings),
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            deadline = time.monotonic() + 60
            while not gate.exists():
                assert process.poll() is None, process.stderr.read()
                assert time.monotonic() < deadline
                time.sleep(0.005)
            yield process
            gate.unlink()
            process.messages = process.communicate(timeout=60)[1]
        finally:
            process.send_signal(signal.SIGKILL)
    assert process.returncode == status, process.messages


def require_namespaces(*programs):
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    missing = [name for name in ["unshare", *programs] if not shutil.which(name, path=path)]
    if missing:
        pytest.skip(f"not installed: {', '.join(missing)}")
    if subprocess.run(["unshare", "--net", "--mount", "--uts", "true"]).returncode != 0:
        pytest.skip("no privilege to make namespaces")


def errors(result):
    return [line for line in result.stderr.splitlines() if line.startswith("slabmill: error:")]


def is_ours(path):
    return path.name.endswith(".slabmill") or path.name.startswith((".slabmill-", "slabmill-"))


def leftovers(folder="."):
    """The journals and scratch folders, with what is directly in them."""
    found = [path for path in Path(folder).rglob("*") if is_ours(path)]
    return sorted(str(inner) for path in found for inner in [path, *path.iterdir()])


def digest(data):
    return hashlib.sha1(data).hexdigest()


def document(path):
    """Zarr metadata, less the text of the job, which has its resources in it."""
    return json.loads(path.read_text(), object_hook=lambda keys: keys | {"slabmill_job": None})


def file_contents(path):
    return document(path) if path.name in ("zarr.json", ".zattrs") else digest(path.read_bytes())


def hdf5_contents(path):
    found = {}

    def visit(name, node):
        if isinstance(node, h5py.Dataset):
            values = node[...]
            bits = repr(values.tolist()).encode() if values.dtype == object else values.tobytes()
            found[f"{path}/{name}"] = digest(bits), node.shape, sorted(node.attrs)

    with h5py.File(path, "r", locking=False) as file:
        file.visititems(visit)
    return found


def contents(folder="out"):
    """Every array below a folder with a digest of its bits, and every Zarr group's documents."""
    found = {}
    for path in filter(lambda path: not is_ours(path), Path(folder).iterdir()):
        v3 = path / "zarr.json"
        if path.suffix in (".h5", ".nc"):
            found |= hdf5_contents(path)
        elif path.is_file():
            found[str(path)] = document(path)
        elif (path / ".zarray").exists() or (v3.exists() and "shape" in json.loads(v3.read_text())):
            files = filter(Path.is_file, path.rglob("*"))
            found[str(path)] = {str(file): file_contents(file) for file in files}
        else:
            found |= contents(path)
    return found


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def recording(path, **output):
    """The main job: one pass finds means, and a second writes and finds statistics."""
    np.save("in/x.npy", noise(6, 96_000))
    return {
        "input": {"files": "in/x.npy"},
        "steps": [{"center": {"axis": "all"}}],
        "statistics": {"std": {"axis": 1}, "corrcoef": {"axis": 1}},
        "output": {"path": f"out/{path}", "dataset": "g/x", "chunks": [6, 8000], **output},
        "resources": {"memory": "3MiB"},
    }


def old_store(version, names):
    root = zarr.open_group("out/o.zarr", mode="w", zarr_format=version)
    for name in names:
        root.create_array(name, data=noise(6, seed=1), chunks=(3,))
    with warnings.catch_warnings(action="ignore"):  # that version 3 does not specify this
        zarr.consolidate_metadata("out/o.zarr")
    return recording("o.zarr", overwrite="g/x" in names)


def old_file(names, **options):
    with h5py.File("out/o.h5", "w", **options) as file:
        for name in names:
            file[name] = noise(300, 500, seed=1)
    return recording("o.h5", overwrite="g/x" in names)


def per_file(path, dataset):
    for number in range(4):
        np.save(f"in/f{number}.npy", noise(4, 50, seed=number))
    return {
        "input": {"files": "in/*.npy"},
        "statistics": {"mean": {"axis": 1}},
        "output": {"path": f"out/{path}", "dataset": dataset, "chunks": [2, 50]},
    }


def compressed_per_file(**options):
    """Replaces the last of three arrays, whose chunks overhang their edges."""
    with h5py.File("out/o.h5", "w", **options) as file:
        file.create_dataset("f2", data=noise(90, 3000), chunks=(3, 100))
        file["other"] = noise(5)
    for number in range(3):
        np.save(f"in/f{number}.npy", noise(5, 40_000, seed=number).round(number))
    output = {"dataset": "{stem}", "chunks": [2, 9000], "compressor": "blosc", "overwrite": True}
    return {
        "input": {"files": "in/*.npy"},
        "output": {"path": "out/o.h5", **output},
        "resources": {"memory": "3MiB"},
    }


def rechunk(path):
    with h5py.File("in/maps.h5", "w") as file:
        maps = noise(96, 8192).round()
        file.create_dataset(
            "x", data=maps, chunks=(1, 8192), compression="gzip", compression_opts=1
        )
    return {
        "input": {"files": "in/maps.h5"},
        "output": {"path": f"out/{path}", "dataset": "g/x", "chunks": [96, 512]},
        "resources": {"memory": "2MiB", "scratch": "scratch"},
    }


def wide(path, **output):
    """Its means and its statistic are too many for the budget, and go through scratch."""
    np.save("in/x.npy", noise(3, 2, 200_000).astype("f4"))
    return {
        "input": {"files": "in/x.npy"},
        "steps": [{"center": {"axis": 0}}, {"select": "1"}],
        "statistics": {"max": {"axis": 0}},
        "output": {"path": f"out/{path}", "dataset": "g/x", "chunks": [2, 25_000], **output},
        "resources": {"memory": "4MiB"},
    }


def matrix(path, **output):
    np.save("in/x.npy", noise(600, 400))
    return {
        "input": {"files": "in/x.npy"},
        "statistics": {"cov": {"axis": 1}},
        "output": {"path": f"out/{path}", "dataset": "g/x", "array": False, **output},
        "resources": {"memory": "3MiB"},
    }


JOBS = {
    "zarr3": lambda: recording("o.zarr"),
    "zarr2": lambda: recording("o.zarr", format="zarr2"),
    "shards": lambda: recording("o.zarr", chunks=[6, 4000], shards=[6, 12_000]),
    "hdf5": lambda: recording("o.h5"),
    "contiguous": lambda: recording("o.h5", chunks="none"),
    "netcdf4": lambda: recording("o.nc"),
    "compressed": lambda: recording("o.h5", compressor="blosc"),
    "add_to_store": lambda: old_store(2, ["g/other"]),
    "overwrite_in_store": lambda: old_store(3, ["g/other", "g/x", "g/x_std"]),
    "add_to_file": lambda: old_file(["g/other"], libver=("v110", "v110")),
    "overwrite_in_file": lambda: old_file(["g/other", "g/x"]),
    "store_per_file": lambda: per_file("{stem}.zarr", "x"),
    "file_per_file": lambda: per_file("{stem}.h5", "x"),
    "array_per_file": lambda: per_file("o.zarr", "{stem}"),
    "dataset_per_file": lambda: per_file("o.h5", "{stem}"),
    "compressed_per_file": compressed_per_file,
    "in_newer_format": lambda: compressed_per_file(libver=("v110", "v110")),
    "with_free_lists": lambda: compressed_per_file(fs_strategy="fsm", fs_persist=True),
    "rechunk": lambda: rechunk("o.zarr"),
    "wide": lambda: wide("o.zarr"),
    "wide_compressed": lambda: wide("o.h5", compressor="blosc"),
    "matrix": lambda: matrix("o.zarr"),
    "matrix_hdf5": lambda: matrix("o.h5"),
}


class Trial:
    """One of the jobs, with what out/ holds before it and after an unbroken run of it."""

    def __init__(self, mill, name, calls="read,write", ranks=1, **settings):
        self.mill, self.name = mill, name
        Path("in").mkdir()
        Path("out").mkdir()
        self.job = JOBS[name]()
        self.before = contents()
        shutil.copytree("out", "pristine")
        self.calls = logged(mill, self.job, calls=calls, ranks=ranks, **settings)[1]
        self.after = contents()
        assert self.after != self.before and not leftovers()
        through_scratch = name.startswith(("rechunk", "wide", "matrix"))
        if "write" in calls:
            assert any("/values-" in call.path for call in self.calls) == through_scratch
        self.reset()

    def reset(self):
        shutil.rmtree("out")
        shutil.rmtree("scratch", ignore_errors=True)
        shutil.copytree("pristine", "out")

    def points(self, rank, most=None):
        """A rank's calls with their numbers. Of calls that differ only in the chunk or the scratch
        file, the first two and the last stand for all. With `most`, that many are spread evenly."""
        alike = {}
        for at, call in enumerate((call for call in self.calls if call.rank == rank), 1):
            path = re.sub(r"(/c(/\d+)+|/[\d.]+|-\d\d?|digests2-\w+-\d+)$", "", call.path)
            alike.setdefault(at if path == call.path else (call.kind, path), []).append((at, call))
        mine = sorted({point for group in alike.values() for point in group[:2] + group[-1:]})
        assert mine
        if most is None or most >= len(mine):
            return mine
        return [mine[round(i * (len(mine) - 1) / (most - 1))] for i in range(most)]

    def run(self, *args, ranks=1, status=0, **settings):
        return self.mill.run(self.job, *args, ranks=ranks, status=status, env=rig(**settings))

    def assert_whole(self, may_lack=()):
        """Every array is the old one or the new one, and every output that has a new main array
        has all the rest."""
        now = contents()
        for name in now.keys() | self.before.keys():
            if name in now or name not in may_lack:
                assert now.get(name, "gone") in (self.before.get(name), self.after.get(name)), name
        new = [name for name, value in self.after.items() if value != self.before.get(name)]
        arrays = [name for name in new if not name.endswith(("zarr.json", ".zmetadata"))]
        for name in arrays:
            output = "/".join(name.split("/")[:2]) + "/"
            in_one_step = ".zarr" not in output or not any(output in old for old in self.before)
            if now.get(name) == self.after[name] and (in_one_step or name.endswith("/x")):
                assert all(now.get(n) == self.after[n] for n in arrays if n.startswith(output))

    def assert_done(self):
        now = contents()
        assert now == self.after, [n for n in now | self.after if now.get(n) != self.after.get(n)]
        assert not leftovers(), leftovers()
