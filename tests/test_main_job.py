"""The main job: a reference subtracted, rows centered, their deviations and correlations."""

import json
from pathlib import Path

import numpy as np
import pytest
from model import REAL_TYPES, assert_close, assert_same_bits, job_for, results, routes, write
from support import CORPUS, needs_corpus, read

DAS = "/waveforms/DAS________2000_01_01T00_00_00_000000000__2000_01_01T00_00_01_249500000/data"
# Of the corpus: a file, its dataset, and the axis of the samples.
RECORDINGS = {
    "fibre": ("dasdae/dispersion_event.h5", DAS, 1),
    "spectroscopy": ("snirf/neuro_run01.snirf", "/nirs/data1/dataTimeSeries", 0),
}


def main_job(files, samples=1, **options):
    steps = [
        {"subtract_reference": {"index": 2, "axis": 1 - samples}},
        {"center": {"axis": samples}},
    ]
    statistics = {name: {"axis": samples} for name in ("std", "var", "cov", "corrcoef")}
    return job_for(files, steps, statistics, dataset="analysed/y", **options)


def by_numpy(x, samples=1, array=True):
    x = (x if samples else x.T).astype("f8")
    x = x - x[2]
    x = x - x.mean(1, keepdims=True)
    with np.errstate(invalid="ignore"):
        found = {"_std": x.std(1), "_var": x.var(1), "_cov": np.cov(x), "_corrcoef": np.corrcoef(x)}
    found |= {"": x if samples else x.T} if array else {}
    return {f"analysed/y{name}": values for name, values in found.items()}


def recording(channels, length, dtype="f8"):
    rng = np.random.default_rng(channels)
    x = rng.normal(size=(channels, length)) + rng.normal(size=length)
    x = 10 * x + rng.uniform(40, 80, (channels, 1))
    return x > 60 if dtype == "bool" else x.clip(0, 127).astype(dtype)


def wavelets(channels, length):
    """Their sums cancel, so that any change in the order of additions shows."""
    t = np.linspace(-40, 40, length) - np.linspace(-9, 9, channels)[:, None]
    return 1e3 * (1 - t**2) * np.exp(-(t**2) / 2)


def in_files(x, samples=1, **storage):
    """Ragged, and with one file of a single sample."""
    length = x.shape[samples]
    cuts = [length // 7, length // 7 + 1, length // 2, length - 13]
    for i, part in enumerate(np.split(x, cuts, samples)):
        write(f"rec_{3 * i}.h5", part, **storage)
    return {"files": "rec_*.h5", "dataset": "x", "combine": "concat", "axis": samples}


@pytest.mark.sanitize
@pytest.mark.parametrize("samples", [0, 1])
@pytest.mark.parametrize("form", ["hdf5", "zarr2", "zarr3"])
def test_ragged_files(mill, form, samples):
    x = recording(9, 30011)
    x = x if samples else x.T
    job = main_job(in_files(x, samples, compress=True), samples, form=form)
    assert_close(results(mill, job, ranks=1 + samples), by_numpy(x, samples))


@pytest.mark.parametrize("axis", [0, 1])
def test_one_file_for_each_channel(mill, axis):
    x = recording(12, 5003)
    for i, row in enumerate(x):
        write(f"channel_{i}.h5", row)
    job = main_job({"files": "channel_*.h5", "combine": "stack", "axis": axis}, 1 - axis)
    assert_close(results(mill, job), by_numpy(x.T if axis else x, 1 - axis))


@pytest.mark.parametrize("dtype", [*REAL_TYPES, ">i2", ">f8"])
def test_every_real_type(mill, dtype):
    x = recording(5, 1201, dtype)
    found = results(mill, main_job(in_files(x)))
    assert_close(found, by_numpy(x))
    assert found["analysed/y"].dtype == ("f4" if dtype in ("float16", "float32") else "f8")


@pytest.mark.parametrize(
    ("make", "samples", "form", "ranks"),
    [
        (recording, 0, "hdf5", (2, 7)),
        (wavelets, 1, "zarr3", (2, 3, 7)),
        pytest.param(recording, 1, "zarr2", (2, 3, 7), marks=pytest.mark.long),
        pytest.param(wavelets, 0, "hdf5", (2, 3, 7), marks=pytest.mark.long),
    ],
)
def test_ranks_change_no_bit(mill, make, samples, form, ranks):
    x = make(6, 300_007)
    x = x if samples else x.T
    job = main_job(in_files(x, samples), samples, form=form, memory="6MiB")
    wanted = by_numpy(x, samples)
    assert min(each["usable_ranks"] for each in mill.plan(job)["pass_list"]) >= 3
    assert "shared operand" in routes(mill.plan(job))
    alone = results(mill, job)
    assert_close(alone, wanted)
    for count in ranks:
        assert_same_bits(results(mill, job, ranks=count), alone)


@pytest.mark.parametrize("samples", [0, 1])
@pytest.mark.parametrize(("array", "readings"), [(True, 2), (False, 1)])
def test_how_often_the_input_is_read(mill, array, readings, samples):
    x = recording(16, 200_003, "f4")
    x = x if samples else x.T
    job = main_job(in_files(x, samples), samples, memory="8MiB", array=array)
    assert_close(results(mill, job, "--report", "report.json"), by_numpy(x, samples, array))
    report = json.loads(Path("report.json").read_text())
    assert report["plan"]["passes"] <= readings
    assert 1 <= sum(rank["read_bytes"] for rank in report["ranks"]) / x.nbytes <= readings + 0.01


@needs_corpus
@pytest.mark.parametrize("form", ["hdf5", "zarr3"])
@pytest.mark.parametrize("path, dataset, samples", RECORDINGS.values(), ids=RECORDINGS)
def test_real_recordings(mill, path, dataset, samples, form):
    job = main_job({"files": str(CORPUS / path), "dataset": dataset}, samples, form=form)
    found, wanted = results(mill, job), by_numpy(read(CORPUS / path, dataset), samples)
    for name, x in wanted.items():  # in units of its own size, which may be far below 1
        unit = 2.0 ** np.floor(np.log2(np.nanmax(np.abs(x))))
        assert_close({name: found[name] / float(unit)}, {name: x / unit})
