"""Jobs: made of lazy arrays or given whole, and planned, written or run."""

from __future__ import annotations

import functools
import json
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path as FilePath
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _session
from ._display import show_bytes
from ._document import section, to_yaml
from ._launch import STANDARD_INPUT, answer, in_allocation, launch, rank_count
from ._lazy import Array, Path
from ._lines import Lines, is_free_name, numbered
from ._program import Error, warn

if TYPE_CHECKING:
    import xarray

RESOURCES = ("memory", "threads", "scratch")

Stored = Array | tuple[Array, Mapping[str, Any]]


class Plan(dict[str, Any]):
    """The JSON of `slabmill plan`. It is shown as that command's text."""

    def __init__(self, fields: Mapping[str, Any], describe: Callable[[], str]) -> None:
        super().__init__(fields)
        self._describe = describe

    def __repr__(self) -> str:
        return self._describe().rstrip()


class Report(dict[str, Any]):
    """The JSON report of a run. It is shown as one line."""

    def __repr__(self) -> str:
        ranks, arrays = self["ranks"], self["plan"]["array_count"]
        read, written = (
            sum(rank[key] for rank in ranks) for key in ("read_bytes", "written_bytes")
        )
        moved = f"{show_bytes(read)} read, {show_bytes(written)} written"
        return (
            f"<slabmill report: {'wrote' if self['command'] == 'run' else 'checked'} {arrays} "
            f"array{'s' * (arrays != 1)} in {self['seconds']:.3g} s on {len(ranks)} "
            f"rank{'s' * (len(ranks) != 1)}; {moved}>"
        )


def options(report: Path | None = None, **flags: bool) -> list[str]:
    words = [f"--{name}" for name, given in flags.items() if given]
    return words if report is None else [*words, f"--report={os.path.abspath(report)}"]


class Job:
    """A whole job. `text` is its YAML, and its relative paths start from `folder`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.folder = os.getcwd()

    def __repr__(self) -> str:
        return self.text.rstrip()

    def write(self, path: Path) -> None:
        """Writes the job file, to be run from the same working directory."""
        FilePath(path).expanduser().write_text(self.text, encoding="utf-8")

    def plan(self, ranks: int | None = None, *, overwrite: bool = False) -> Plan:
        """Says what a run would read, write and need. It writes nothing."""
        words = ["plan", STANDARD_INPUT, f"--ranks={rank_count(ranks)}"]
        words += options(overwrite=overwrite)
        fields = json.loads(answer([*words, "--json"], self.text, self.folder))
        for message in fields["warnings"]:
            warn(message)
        return Plan(fields, functools.cache(lambda: answer(words, self.text, self.folder)))

    def run(
        self,
        ranks: int | None = None,
        *,
        overwrite: bool = False,
        restart: bool = False,
        report: Path | None = None,
        progress: bool | None = None,
    ) -> Report:
        """Runs the job, or continues an interrupted run of it. The arguments are `sm.run`'s."""
        words = ["run", STANDARD_INPUT, *options(report, overwrite=overwrite, restart=restart)]
        return Report(launch(words, self.text, self.folder, ranks, progress))

    def verify(
        self, ranks: int | None = None, *, report: Path | None = None, progress: bool | None = None
    ) -> Report:
        """Computes the job again, and raises `Error` if its stored output differs."""
        words = ["verify", STANDARD_INPUT, *options(report)]
        return Report(launch(words, self.text, self.folder, ranks, progress))


def run(
    job: Path | Mapping[str, Any] | Job,
    ranks: int | None = None,
    *,
    overwrite: bool = False,
    restart: bool = False,
    report: Path | None = None,
    progress: bool | None = None,
) -> Report:
    """Runs a job file, or a dict with its keys, and gives the report.

    ranks: started by `mpirun`, or by `srun` inside a Slurm allocation. By default one, or the
        allocation's tasks.
    overwrite: replace arrays of the same names in the output.
    restart: discard an interrupted run instead of continuing it.
    report: a .html or .json file to write the report to as well.
    progress: show a bar. By default it is shown in a terminal or a notebook.

    Ctrl-C stops the ranks with their progress saved, and running the job again continues it.
    """
    if isinstance(job, Mapping):
        job = Job(to_yaml(job))
    if isinstance(job, Job):
        return job.run(
            ranks, overwrite=overwrite, restart=restart, report=report, progress=progress
        )
    words = ["run", *options(report, overwrite=overwrite, restart=restart)]
    path = os.path.join(".", os.path.expanduser(job))  # which is neither an option nor a setting
    return Report(launch([*words, path], "", None, ranks, progress))


def place_under(name: str, path: str, dataset: str) -> str:
    """The dataset of an array whose name no line can have."""
    if "{" in name or "{array}" in path:
        raise Error(f"an array cannot be stored as {name!r} here; choose a name that Python allows")
    return dataset.replace("{array}", name)


def job(path: Path, arrays: Array | Mapping[str, Stored], **keys: Any) -> Job:
    """Makes the job that stores lazy arrays in the file or store at `path`.

    `arrays` maps names to arrays, or to pairs of an array and its own keys, as in
    `{"mask": (x > 0, {"dtype": "uint8"})}`. One array alone is stored under its name, or as `data`.
    The other arguments are the keys of a job's `output` and `resources`, such as `chunks`, `dtype`,
    `append` or `memory`.
    """
    if not isinstance(arrays, Mapping):
        arrays = {isinstance(arrays, Array) and arrays.name or "data": arrays}
    output = section({"path": path} | {k: v for k, v in keys.items() if k not in RESOURCES})
    resources = section({k: v for k, v in keys.items() if k in RESOURCES})
    nodes, own_keys = {}, {}
    for name, entry in arrays.items():
        paired = isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], Mapping)
        x, given = entry if isinstance(entry, tuple) and paired else (entry, {})
        if not isinstance(x, Array) or not isinstance(name, str):
            raise Error(f"a job stores lazy arrays by name, and {name!r} is a {type(x).__name__}")
        if not is_free_name(name):
            place = place_under(name, output["path"], keys.get("dataset", "{array}"))
            given = {"dataset": place, **given}
            name = next(n for n in numbered("array") if n not in arrays and n not in nodes)
        nodes[name], own_keys[name] = x._node, section(given)
    if not nodes:
        raise Error("a job needs an array to store")
    if "dataset" in output and all(not is_free_name(name) for name in arrays):
        del output["dataset"]  # it is in each array's own

    written = Lines(nodes)
    output["arrays"] = own_keys if any(own_keys.values()) else list(nodes)
    sections = {
        "inputs": {name: source.seen_from(os.getcwd()) for name, source in written.inputs.items()},
        "compute": "".join(f"{line}\n" for line in written.lines),
        "output": output,
        "resources": resources,
    }
    text = to_yaml({name: keys for name, keys in sections.items() if keys})
    _session.check(text)
    return Job(text)


def load_ndarray(store: str, group: str, name: str) -> np.ndarray[Any, Any]:
    import zarr

    return np.asarray(zarr.open_array(store, path=f"{group}/{name}", mode="r")[...])


def load_dataarray(store: str, group: str, name: str) -> xarray.DataArray:
    """The values are what the lines gave, even where their attributes tell of packing."""
    import xarray

    data = xarray.load_dataset(
        store,
        engine="zarr",
        group=group,
        consolidated=False,
        mask_and_scale={name: False},
        decode_timedelta=False,
    )[name].drop_encoding()
    if np.isnan(data.attrs.get("_FillValue", 0)):
        del data.attrs["_FillValue"]
    for part in (data, *data.coords.values()):
        part.attrs = {k: v for k, v in part.attrs.items() if not k.startswith("slabmill_")}
    order = dict.fromkeys([*data.dims, *sorted(map(str, data.coords))])  # a store's is by chance
    coordinates = {key: data[key].variable for key in order if key in data.coords}
    return xarray.DataArray(data.variable, coordinates, attrs=data.attrs)


def load(store: str, group: str, name: str, x: Array) -> np.ndarray[Any, Any] | xarray.DataArray:
    place = (store, group, name)
    result = load_ndarray(*place) if x.dims is None else load_dataarray(*place).rename(x.name)
    if result.shape != x.shape:
        raise Error("the files have changed since they were opened; open them again")
    return result


def compute(
    *arrays: Array, ranks: int | None = None, progress: bool | None = None, **resources: Any
) -> tuple[np.ndarray[Any, Any] | xarray.DataArray, ...]:
    """Runs one job for all the arrays, and gives their values: ndarrays or DataArrays.

    `ranks` and `progress` are as in `sm.run`, and the other arguments are `memory`, `threads` and
    `scratch`. The values pass through a temporary store, in `scratch` if that is given; else in the
    system's temporary folder or, inside a Slurm allocation, in the working directory.
    """
    if unknown := set(resources) - set(RESOURCES):
        raise Error(f"compute has no option {min(unknown)}")
    if not arrays or not all(isinstance(x, Array) for x in arrays):
        raise Error("compute takes one or more lazy arrays")
    needed = sum(x.nbytes for x in arrays)
    if needed > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise Error(
            f"{show_bytes(needed)} do not fit this machine's memory; store them with sm.job"
        )

    # Each has a group of its own, as their dimensions need not agree.
    stored, places = {}, []
    for group, x in zip(numbered("result"), arrays):
        taken = [*(x.dims or ()), *(c["name"] for c in _session.details(x._node)["coordinates"])]
        name = next(n for n in numbered("data") if n not in taken)
        stored[group] = (x, {"dataset": f"{group}/{name}"})
        places.append((group, name, x))
    parent = os.path.expanduser(resources.get("scratch", "")) or ("." if in_allocation() else None)
    if parent:
        os.makedirs(parent, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="slabmill-", dir=parent) as folder:
        store = os.path.join(folder, "result.zarr")
        try:
            job(store, stored, **resources).run(ranks, progress=progress)
        except KeyboardInterrupt:
            raise KeyboardInterrupt from None  # what was saved goes with the folder
        return tuple(load(store, *place) for place in places)
