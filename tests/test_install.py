"""Installing from an archive and from a clone. Both hold what is committed, and no later edit."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import PROGRAM, ROOT, read

INSTALLED = [
    "bin/slabmill",
    "include/slabmill.h",
    "lib/pkgconfig/slabmill.pc",
    "share/man/man1/slabmill.1",
    "share/bash-completion/completions/slabmill",
    "share/slabmill/job.schema.json",
    "share/slabmill/configs/preprocess.yaml",
    "share/slabmill/configs/api_example.c",
    "share/slabmill/jobs/single.sbatch",
    "share/slabmill/jobs/array.sbatch",
    "share/slabmill/jobs/requeue.sbatch",
]


def call(*command, **variables):
    env = {name: value for name, value in os.environ.items() if name != "SLABMILL"}
    env.update({name: str(value) for name, value in variables.items()})
    result = subprocess.run(command, capture_output=True, text=True, env=env)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def clone():
    if not (ROOT / ".git").exists():
        pytest.skip("the source tree is not a git repository")
    call("git", "clone", "--quiet", ROOT.as_uri(), "source")
    return Path("source").resolve()


def unpack_archive():
    source = clone()
    call("meson", "setup", "source/build", source)
    call("meson", "dist", "-C", "source/build", "--no-tests", "--formats=gztar")
    (archive,) = source.glob("build/meson-dist/*.tar.gz")
    call("tar", "-xf", archive)
    shutil.rmtree(source)
    return Path(archive.name.removesuffix(".tar.gz"))


def install(source):
    """Leaves nothing but the installation, so that nothing else can be what works."""
    prefix = Path("prefix").resolve()
    options = [f"--prefix={prefix}", "--libdir=lib", "--buildtype=debug", "-Ddebug=false"]
    call("meson", "setup", source / "build", source, *options)
    call("meson", "install", "-C", source / "build")
    shutil.rmtree(source)
    return prefix


def check_main_job(output="out/result.zarr"):
    samples = [read(f"samples/rec_{number}.h5", "x") for number in range(4)]
    assert all(x.shape == (16, 100_000) and x.dtype == "int16" for x in samples)
    assert not np.array_equal(samples[0], samples[1])
    x = np.hstack(samples).astype(float)
    x = x - x[2]
    x -= x.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(read(output, "analysed/centered"), x, atol=1e-10)


def check_api_example(prefix):
    search = f"{prefix}/lib/pkgconfig:{os.environ.get('PKG_CONFIG_PATH', '')}"
    flags = shlex.split(
        call("pkg-config", "--cflags", "--libs", "slabmill", PKG_CONFIG_PATH=search)
    )
    source = prefix / "share/slabmill/configs/api_example.c"
    call("mpicc", source, *flags, f"-Wl,-rpath,{prefix}/lib", "-o", "api_example")
    printed = call("mpirun", "-n", "3", "./api_example")
    halves = [read(f"half_{half}.zarr", "x") for half in range(2)]
    assert not np.array_equal(*halves)
    for half, x in enumerate(halves):
        assert f"half {half}: pass" in printed and f"half {half}: done" in printed
        np.testing.assert_allclose(x.mean(axis=1), 0, atol=1e-12)
        np.testing.assert_allclose(read(f"half_{half}.zarr", "x_std"), x.std(axis=1))


@pytest.mark.timeout(600)
@pytest.mark.parametrize("fetch", [unpack_archive, pytest.param(clone, marks=pytest.mark.long)])
def test_an_installation_runs_the_main_job_and_the_api_example(mill, fetch):
    prefix = install(fetch())
    assert [name for name in INSTALLED if not (prefix / name).is_file()] == []
    call(prefix / "share/slabmill/jobs/local.sh", RANKS=2)
    check_main_job()
    call(prefix / "bin/slabmill", "verify", prefix / "share/slabmill/configs/preprocess.yaml")
    check_api_example(prefix)


def test_local_script_runs_its_samples_twice_and_then_a_given_job(mill):
    script = ROOT / "jobs/local.sh"
    call(script, SLABMILL=PROGRAM)
    call(script, "--report", "run.html", SLABMILL=PROGRAM, RANKS=3)
    check_main_job()
    assert "3 ranks" in Path("run.html").read_text()
    call(script, ROOT / "configs/preprocess.yaml", "output.path=other.zarr", SLABMILL=PROGRAM)
    check_main_job("other.zarr")


@pytest.mark.long
@pytest.mark.timeout(900)
def test_local_script_builds_a_fresh_clone_once(mill):
    source = clone()
    call(source / "jobs/local.sh")
    built = (source / "build/src/slabmill").stat().st_mtime_ns
    shutil.rmtree("out")
    call(source / "jobs/local.sh")
    check_main_job()
    assert (source / "build/src/slabmill").stat().st_mtime_ns == built
