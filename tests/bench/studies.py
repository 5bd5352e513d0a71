"""The three tables. Each function prints its own, and tells whether every run succeeded."""

import os
import subprocess
import sys
import time
from pathlib import Path

import analyses
import timing
import workloads

WORKLOADS = workloads.WORKLOADS | analyses.WORKLOADS
COLUMNS = ["Workload", "Program", "Seconds", "Peak MiB", "slabmill's speed over it"]


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*titles):
    row(*titles)
    row(*["---"] * len(titles))


def _programs(workload, options):
    ours = [timing.slabmill(options.slabmill, options.ranks)] if options.slabmill else []
    names = [name for name in workload.peers if name in options.peers]
    return ours + [timing.peer(name, workload.task, options.ranks) for name in names]


def _cells(program, programs):
    if program.failure:
        return program.name, "failed", "", ""
    ours = programs[0]
    comparable = ours.name == "slabmill" and ours is not program and not ours.failure
    ratio = f"{program.seconds / ours.seconds:.2f}" if comparable else ""
    return program.name, f"{program.seconds:.2f}", f"{program.mib:,.0f}", ratio


def start_up_seconds(options, ranks):
    """The time of a job with next to no data, or NaN if it fails."""
    workload, program = workloads.Generated(1, 1, (1, 1)), timing.slabmill(options.slabmill, ranks)
    with timing.prepared(workload, options.dir):
        return program.seconds if timing.race(workload, [program], 5) else float("nan")


def _working_seconds(program, start_up):
    """NaN where the run is too short to tell from its start-up."""
    return program.seconds - start_up if program.seconds > 1.05 * start_up else float("nan")


def _dsyrk_note(workload, programs, options):
    probe = timing.peer("dsyrk", "probe", options.ranks)
    command = [*probe.command, *map(str, workload.shape)]
    rate = float(subprocess.check_output(command, env=os.environ | probe.environment))
    note = f"{options.ranks} cores run `dsyrk` at {rate / 1e9:.1f} GFLOP/s."
    for program in (p for p in programs if not p.failure):
        note += f" {program.name} reaches {workload.flops / program.seconds / rate:.0%} of that"
        if program.name == "slabmill":
            working = _working_seconds(program, start_up_seconds(options, options.ranks))
            note += f" ({workload.flops / working / rate:.0%} without start-up)"
        note += "."
    return note


def compare(options):
    fine, notes = True, []
    heading(*COLUMNS)
    for name in options.workloads or WORKLOADS:
        workload = WORKLOADS[name](options.scale)
        programs = _programs(workload, options)
        with timing.prepared(workload, options.dir):
            fine &= timing.race(workload, programs, options.repeats)
        for program in programs:
            row(name, *_cells(program, programs))
        if isinstance(workload, workloads.Correlation):
            notes.append(f"\n`{name}`: {_dsyrk_note(workload, programs, options)}")
    print(*notes, sep="\n")
    return fine


def _input_files():
    return sorted(path for path in Path("in").rglob("*") if path.is_file())


def _forget_inputs():
    os.sync()  # only clean pages can be dropped
    for path in _input_files():
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _disk_rate(scale):
    """Bytes a second for one large file, read from start to end."""
    path, buffer = Path("in/probe"), bytearray(os.urandom(8 << 20))
    with open(path, "wb") as file:
        for _ in range(max(4, round(128 * scale))):
            file.write(buffer)
    _forget_inputs()
    start = time.perf_counter()
    with open(path, "rb", buffering=0) as file:
        while file.readinto(buffer):
            pass
    rate = path.stat().st_size / (time.perf_counter() - start)
    path.unlink()
    return rate


def cold(options):
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", options.dir], text=True).strip()
    if kind in ("tmpfs", "ramfs"):
        sys.exit(f"--cold needs a folder on a disk, and {options.dir} is on {kind}")
    fine = True
    heading(*COLUMNS, "MB read from disk", "Disk's MB/s", "Share of that rate")
    for name in options.workloads or ["slices", "preprocess"]:
        workload = WORKLOADS[name](options.scale)
        programs = _programs(workload, options)
        with timing.prepared(workload, options.dir):
            rate = _disk_rate(options.scale)
            fine &= timing.race(workload, programs, options.repeats, before=_forget_inputs)
        for p in programs:
            share = "" if p.failure else f"{p.disk_bytes / p.seconds / rate:.0%}"
            disk = f"{p.disk_bytes / 1e6:,.0f}", f"{rate / 1e6:,.0f}", share
            row(name, *_cells(p, programs), *disk)
    return fine


def _time_slabmill(workload, rank_counts, options, memory=None):
    programs = [timing.slabmill(options.slabmill, ranks) for ranks in rank_counts]
    with timing.prepared(workload, options.dir, memory):
        if not timing.race(workload, programs, options.repeats):
            sys.exit(1)
    return programs


def growth_row(what, small, large, start_up):
    net = _working_seconds(large, start_up) / _working_seconds(small, start_up)
    times = f"{small.seconds:.2f}, {large.seconds:.2f}"
    memory = f"{small.mib:,.0f}, {large.mib:,.0f}"
    row(what, times, f"{large.seconds / small.seconds:.1f}", f"{net:.1f}", memory)


def growth(options):
    scale, ranks = options.scale, options.ranks
    rows = 10 * workloads.scaled(200, scale)
    tenfold = {
        "bytes": lambda n: workloads.Preprocess(scale * n / 8, files=2),
        "files": lambda n: workloads.Slices(scale * n, side=16),
        "chunks": lambda n: workloads.Generated(rows * n, 1000, (10, 10)),
    }
    start_up = {count: start_up_seconds(options, count) for count in (1, ranks)}
    heading("Ten times the", "Seconds", "Ratio", "Ratio without start-up", "Peak MiB")
    for what, make in tenfold.items():
        # In a roomy budget the larger job would rightly take more memory.
        small, large = (_time_slabmill(make(n), [ranks], options, "64MiB")[0] for n in (1, 10))
        growth_row(what, small, large, start_up[ranks])

    print(
        f"\nStart-up takes {start_up[1]:.2f} s on 1 rank and {start_up[ranks]:.2f} s on {ranks}.\n"
    )
    heading("Workload", "Seconds on 1 rank", f"On {ranks}", "Speed-up without start-up")
    for name in ("statistics", "slices-gzip", "correlation"):
        one, many = _time_slabmill(WORKLOADS[name](scale), [1, ranks], options)
        gain = _working_seconds(one, start_up[1]) / _working_seconds(many, start_up[ranks])
        row(name, f"{one.seconds:.2f}", f"{many.seconds:.2f}", f"{gain:.2f}")
    return True
