"""How each family of `compute` grows: with the data in one budget, and with the lines to plan."""

import json
import subprocess
import time
from pathlib import Path

import numpy as np
import studies
import timing
from workloads import channels, scaled

MONTHS = "xr.DataArray(np.arange(len(x) // 100) // 30 % 12, dims='time')"
FAMILIES = {
    "elementwise": "np.sqrt(np.abs(x)) * 2 + 1",
    "reduction": "(x - x.mean(axis=0)).std(axis=0)",
    "shape": "np.concatenate([x[::-1], x[:, ::-1]]).T[::2]",
    "groups": f"xr.DataArray(x.reshape(-1, 6400), dims=['time', 'cell']).groupby({MONTHS}).std()",
    "rolling": "xr.DataArray(x, dims=['time', 'channel']).rolling(time=101).max()",
    "scan": "np.cumsum(x, axis=0)",
    "filter": "signal.sosfiltfilt(signal.butter(4, 0.1, output='sos'), x, axis=0)",
    "spectrum": "signal.welch(x, nperseg=256, axis=0)[1]",
    "quantile": "np.quantile(x, 0.9, axis=0)",
    "histogram": "np.histogram(x, bins=100, range=(-2000, 2000))[0] / x.size",
    "product": "x @ np.linalg.eigh(np.cov(x.T))[1][:, -8:]",
}

# Line `i` of a job of many. Each gives `y`, or adds an array to the output.
LINES = {
    "elementwise": "y = y * 0.5 + {i}",
    "reductions": "y = y + (x * {i}).mean(axis=0)",
    "selections": "y = y + x[:, {i} % 64, None]",
    "arrays": "r{i} = (x + {i}).max(axis=0)",
    "passes": "y = x - (y * {i}).mean()",
}


class Family:
    """One line on a recording of 64 channels. The tests check the values of such lines."""

    def __init__(self, scale, lines=""):
        self.pieces, self.lines = scaled(10, scale, least=1), lines

    def make(self):
        piece = channels(0, 64, 40_000).T
        np.save("in/x.npy", np.tile(piece, (self.pieces, 1)))

    def job(self, arrays=("y",)):
        output = {"path": "out/result.zarr", "arrays": list(arrays), "compressor": "none"}
        return {
            "inputs": {"x": {"files": "in/x.npy"}},
            "compute": self.lines,
            "output": output | {"dtype": "float32"},
            "resources": {"memory": "64MiB"},
        }

    def check(self):
        assert Path("out/result.zarr/y").is_dir()


def _time_families(scale, options):
    programs = {}
    with timing.prepared(workload := Family(scale), options.dir):
        for name, expression in FAMILIES.items():
            workload.lines = f"y = {expression}"
            Path("job.yaml").write_text(json.dumps(workload.job()))
            programs[name] = timing.slabmill(options.slabmill, options.ranks)
            if not timing.race(workload, [programs[name]], options.repeats):
                raise SystemExit(1)
    return programs


def _planning_seconds(line, count, options):
    lines = "\n".join(["y = x", *(line.format(i=i + 2) for i in range(count))])
    arrays = [f"r{i + 2}" for i in range(count)] if line.startswith("r") else ["y"]
    Path("job.yaml").write_text(json.dumps(Family(0, lines).job(arrays)))
    times = []
    for _ in range(options.repeats):
        start = time.perf_counter()
        subprocess.run([options.slabmill, "plan", "job.yaml"], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def study(options):
    small, large = (_time_families(options.scale * n, options) for n in (1, 10))
    start_up = studies.start_up_seconds(options, options.ranks)
    studies.heading("Ten times the data", "Seconds", "Ratio", "Ratio without start-up", "Peak MiB")
    for name in FAMILIES:
        studies.growth_row(name, small[name], large[name], start_up)
    print()
    studies.heading("Ten times the lines", "Seconds to plan", "Ratio")
    with timing.prepared(Family(options.scale), options.dir):
        for name, line in LINES.items():
            count = {"arrays": 25, "passes": 30}.get(name, 99)  # near a tenth of the limit
            few, many = (_planning_seconds(line, n, options) for n in (count, 10 * count))
            studies.row(f"{count} {name}", f"{few:.3f}, {many:.3f}", f"{many / few:.1f}")
    return True
