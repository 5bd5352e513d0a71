"""Each example job in configs/ runs as it stands on small inputs, and agrees with NumPy."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from support import CORPUS, ROOT, needs_corpus, read
from test_main_job import RECORDINGS

CONFIGS = ROOT / "configs"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def save_hdf5(path, arrays):
    Path(path).parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(arrays)


@pytest.mark.parametrize("path", ["out/result.zarr", "out/result.h5", "out/result.nc"])
def test_preprocess(mill, rng, path):
    parts = [rng.integers(-2000, 2000, (5, 300 + n), dtype="i2") for n in range(11)]
    for n, part in enumerate(parts):
        save_hdf5(f"samples/rec_{n}.h5", {"x": part})
    settings = [] if path.endswith(".zarr") else [f"output.path={path}"]
    mill("run", CONFIGS / "preprocess.yaml", *settings, ranks=2)

    x = np.hstack(parts).astype(float)
    x = x - x[2]
    x -= x.mean(axis=1, keepdims=True)
    assert_allclose(read(path, "analysed/centered"), x, atol=1e-10)
    assert_allclose(read(path, "analysed/centered_std"), x.std(axis=1), rtol=1e-12)
    with np.errstate(invalid="ignore"):
        assert_allclose(read(path, "analysed/centered_corrcoef"), np.corrcoef(x), atol=1e-12)


def check_channels(mill, x, *settings, path="out/channels.zarr", ranks=2):
    mill("run", CONFIGS / "channels.yaml", f"output.path={path}", *settings, ranks=ranks)
    x = x.astype(float) - x[2]
    x -= x.mean(axis=1, keepdims=True)
    rounding = np.finfo(read(path, "data").dtype).eps
    assert_allclose(read(path, "data"), x, rtol=rounding, atol=1e-12 * abs(x).max())
    assert_allclose(read(path, "std"), x.std(axis=1), rtol=max(1e-12, rounding))
    with np.errstate(invalid="ignore"):
        assert_allclose(read(path, "r"), np.corrcoef(x), atol=1e-12)


def test_channels(mill):
    """On samples like those of jobs/local.sh."""
    for n in range(4):
        values = {"distribution": "integers", "low": -2000, "high": 2000, "seed": n}
        source = {"generate": values | {"shape": [16, 20_000], "dtype": "int16"}}
        mill.run({"input": source, "output": {"path": f"samples/rec_{n}.h5", "dataset": "x"}})
    x = np.hstack([read(f"samples/rec_{n}.h5", "x") for n in range(4)])
    check_channels(mill, x, path="out/channels.nc", ranks=3)


@needs_corpus
@pytest.mark.parametrize("path, dataset, samples", RECORDINGS.values(), ids=RECORDINGS)
def test_channels_of_real_recordings(mill, path, dataset, samples):
    x = read(CORPUS / path, dataset)
    settings = [f"inputs.data.files={CORPUS / path}", f"inputs.data.dataset={dataset}"]
    settings += [] if samples else ["inputs.data.transpose=true"]
    check_channels(mill, x if samples else x.T, *settings)


def test_snapshots(mill, rng):
    fields = rng.random((11, 3, 10, 20, 6), dtype="f4")
    for n, (u, v, w) in enumerate(fields):
        save_hdf5(f"snapshots/snap_{n}.h5", {"Base/u": u, "Base/v": v, "Base/w": w})
    mill("run", CONFIGS / "snapshots.yaml", ranks=2)

    planes = fields[:, :, ::4, 17].swapaxes(2, 3)
    assert_array_equal(read("out/planes.h5", "velocity"), planes, strict=True)
    assert '"time", "variable", "z", "x"' in " ".join(
        mill("info", "out/planes.h5", "--json").stdout.split()
    )


def test_merge(mill, rng):
    stacks = [rng.integers(0, 256, (n, 64, 64, 3), dtype="u1") for n in (7, 1, 30)]
    for n, stack in enumerate(stacks):
        zarr.create_array(f"stacks/{n}.zarr", data=stack, chunks=(4, 64, 64, 3))
    mill("run", CONFIGS / "merge.yaml", ranks=2)

    assert_array_equal(read("out/images.zarr"), np.concatenate(stacks), strict=True)


def test_merge_has_the_memory_for_whole_chunks(mill):
    for n in range(3):
        zarr.create_array(f"stacks/{n}.zarr", shape=(9000, 64, 64, 3), dtype="u1")
    assert "chunks [10000, 64, 64, 3]" in mill("plan", CONFIGS / "merge.yaml").stdout


def test_bulk(mill, rng):
    arrays = {name: rng.random((30, 40)) for name in ("day1/a", "day1/b", "day2/a")}
    for name, x in arrays.items():
        Path("arrays", name).parent.mkdir(parents=True, exist_ok=True)
        np.save(f"arrays/{name}.npy", x)
    mill("run", CONFIGS / "bulk.yaml", ranks=2)

    for name, x in arrays.items():
        assert_array_equal(read(f"out/{name}.zarr"), x, strict=True)
        (codec,) = zarr.open_array(f"out/{name}.zarr").compressors
        wanted = {"cname": "zstd", "clevel": 3, "shuffle": "bitshuffle"}
        assert wanted.items() <= codec.to_dict()["configuration"].items()


def test_bigwrite(mill):
    job = [CONFIGS / "bigwrite.yaml", "input.generate.shape=[500, 1000]"]
    mill("run", *job, ranks=3)
    mill("run", *job, "output.path=packed.h5", "output.compressor=zstd", ranks=2)

    x = read("out/big.h5", "x")
    assert x.shape == (500, 1000)
    assert_allclose([x.mean(), x.std()], [0, 1], atol=0.01)
    assert_array_equal(read("packed.h5", "x"), x, strict=True)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("version", [2, 3])
def test_add_to_store(mill, rng, version):
    x = rng.normal(5, 3, (6, 500))
    store = zarr.open_group("experiment.zarr", mode="w", zarr_format=version)
    store.create_array("sample_data/sample1", data=x, chunks=(4, 100))
    zarr.consolidate_metadata("experiment.zarr")
    mill("run", CONFIGS / "add-to-store.yaml", ranks=2)

    store = zarr.open_consolidated("experiment.zarr", mode="r", zarr_format=version)
    z = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    assert_array_equal(store["sample_data/sample1"][...], x)
    assert_allclose(store["analysed_data/analysed1"][...], z, atol=1e-12)
    assert_allclose(store["analysed_data/analysed1_corrcoef"][...], np.corrcoef(z), atol=1e-12)
    assert_allclose(store["analysed_data/analysed1_peak"][...], z.max(axis=1))
