"""Installing with pip. A clone and an archive hold what is committed, and no later edit."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support import PROGRAM, ROOT
from test_install import call, clone

pytestmark = pytest.mark.usefixtures("mill")

TOOLS = f"{Path(sys.executable).parent}:{os.environ['PATH']}"  # for Meson, without isolation
PIP = [sys.executable, "-m", "pip", "--python", "env/bin/python", "install", "--no-deps"]
USE = """
import numpy as np, slabmill as sm
np.save("x.npy", np.arange(6.0))
print(sm.__file__, sm.open("x.npy").sum().compute(ranks=2))
"""


@pytest.fixture(autouse=True)
def environment(mill):
    """An empty virtual environment that sees the tests' own packages."""
    call(sys.executable, "-m", "venv", "--without-pip", "env")
    (site,) = Path("env").glob("lib/python*/site-packages")
    (site / "tests.pth").write_text(sysconfig.get_path("purelib"))


def check_installation():
    """With the environment's programs not on the PATH, as in a notebook's kernel."""
    path, total = call("env/bin/python", "-c", USE).split()
    assert Path(path).is_relative_to(Path("env").resolve()) and total == "15.0"
    assert Path(path).with_name("py.typed").exists()
    assert call("env/bin/slabmill", "--version").startswith("slabmill ")


def test_pip_installs_the_package_and_the_program():
    """Ninja only says what it would build, and the program under test stands in for that."""
    Path("build/src").mkdir(parents=True)
    shutil.copy(PROGRAM, "build/src/slabmill")
    reuse = [f"--config-settings={s}" for s in (f"build-dir={Path.cwd()}/build", "compile-args=-n")]
    call(*PIP, "--no-build-isolation", *reuse, ROOT, PATH=TOOLS)
    shutil.rmtree("build")
    check_installation()


def test_a_missing_library_is_named_with_its_package():
    Path("none").mkdir()
    result = subprocess.run(
        [*PIP, "--no-build-isolation", f"--config-settings=build-dir={Path.cwd()}/build", ROOT],
        env=os.environ | {"PATH": TOOLS, "PKG_CONFIG_LIBDIR": "none", "PKG_CONFIG_PATH": ""},
        capture_output=True,
        text=True,
    )
    (advice,) = [line for line in result.stderr.splitlines() if "apt-get install" in line]
    assert result.returncode == 1 and {"libblosc-dev", "libjansson-dev"} <= set(advice.split())


def source_archive():
    call(sys.executable, "-m", "build", "--sdist", "--outdir", "dist", clone())
    shutil.rmtree("source")
    (archive,) = Path("dist").iterdir()
    return archive


def address():
    return f"git+{clone().as_uri()}"


@pytest.mark.long
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("fetch", [clone, address, source_archive])
def test_pip_builds_and_installs(fetch):
    call(*PIP, "--config-settings=setup-args=-Doptimization=0", fetch())
    shutil.rmtree("source", ignore_errors=True)
    check_installation()
