"""Runs programs in turn on one workload, and measures them."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

PEERS = str(Path(__file__).resolve().with_name("peers.py"))


@dataclass
class Program:
    name: str
    command: list[str]
    environment: dict[str, str]
    times: list[float] = field(default_factory=list)
    mib: float = 0
    disk_bytes: int = 0  # fetched from storage by the last run
    failure: str = ""

    @property
    def seconds(self):
        return statistics.median(self.times)


def slabmill(path, ranks):
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    return Program("slabmill", ["mpirun", "-n", str(ranks), path, "run", "job.yaml"], as_root)


def peer(name, task, workers):
    """Only NumPy in memory leaves the cores to BLAS; the others fill them with workers."""
    threads = str(workers if name == "numpy" else 1)
    environment = {"OPENBLAS_NUM_THREADS": threads, "OMP_NUM_THREADS": threads}
    return Program(name, [sys.executable, "-B", PEERS, task, name, str(workers)], environment)


@contextmanager
def prepared(workload, parent, memory=None):
    """Enters a new folder that holds the workload's input and job."""
    with tempfile.TemporaryDirectory(prefix="slabmill-bench-", dir=parent) as folder, chdir(folder):
        os.mkdir("in")
        workload.make()
        job = workload.job() | ({"resources": {"memory": memory}} if memory else {})
        Path("job.yaml").write_text(json.dumps(job, indent=2))  # JSON is YAML too
        yield


def _watch_memory(program, pid, finished):
    # Listing a process's children scans all of /proc, which would disturb the run if done often.
    family, tick = [], 0
    while not finished.wait(0.025):
        with suppress(psutil.Error):
            if tick % 8 == 0 or tick < 8:
                root = psutil.Process(pid)
                family = [root, *root.children(recursive=True)]
        resident = 0
        for process in family:
            with suppress(psutil.Error):
                resident += process.memory_info().rss
        program.mib = max(program.mib, resident / 2**20)
        tick += 1


def _run_once(program):
    finished = threading.Event()
    with open("log", "w") as log:
        environment = os.environ | program.environment
        start = time.perf_counter()
        process = subprocess.Popen(
            program.command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        watcher = threading.Thread(target=_watch_memory, args=(program, process.pid, finished))
        watcher.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            program.times.append(time.perf_counter() - start)
        finally:
            finished.set()
            watcher.join()
    process.returncode = os.waitstatus_to_exitcode(status)
    program.disk_bytes = usage.ru_inblock * 512
    if process.returncode:
        program.failure = f"exit status {process.returncode}\n{Path('log').read_text()[-2000:]}"


def race(workload, programs, repeats, before=lambda: None):
    """Taking turns spreads any drift of the machine over all programs. True if none failed."""
    for repeat in range(repeats):
        for program in (p for p in programs if not p.failure):
            shutil.rmtree("out", ignore_errors=True)
            os.mkdir("out")
            before()
            _run_once(program)
            if repeat == 0 and not program.failure:
                try:
                    workload.check()
                except (AssertionError, OSError, KeyError, ValueError) as error:
                    program.failure = f"wrong result: {error!r}"
            if program.failure:
                print(f"{program.name}: {program.failure}", file=sys.stderr)
    return not any(program.failure for program in programs)
