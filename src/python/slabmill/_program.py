"""Where the slabmill program is, and how its messages reach Python."""

import importlib.metadata
import os
import re
import shutil
import sys
import warnings
from types import FrameType

# What a launcher tells a process about its place. Python may have been started by one.
RANK_VARIABLES = ("OMPI_COMM_WORLD_", "PMIX_RANK", "PMIX_NAMESPACE", "PMIX_SERVER_", "PMI_")
RANK_VARIABLES_OF_SLURM = ("SLURM_PROCID", "SLURM_STEP_", "SLURM_STEPID")


class Error(Exception):
    """A failure, with the program's message.

    `status` is its exit status: 2 if the job or its inputs are wrong and nothing was written, 1 if
    it failed while running, and 75 if a signal stopped it with its progress saved.
    """

    __module__ = "slabmill"

    def __init__(self, message: str, status: int = 2) -> None:
        super().__init__(message)
        self.status = status


class JobWarning(UserWarning):
    """A warning of the program."""

    __module__ = "slabmill"


def warn(message: str) -> None:
    """Blames the first line outside the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, JobWarning, stacklevel=level)


def installed_program() -> str | None:
    """The one that came with the package, whose folder need not be on the PATH of a notebook."""
    try:
        files = importlib.metadata.files("slabmill") or []
    except importlib.metadata.PackageNotFoundError:
        return None
    paths = (str(file.locate()) for file in files if file.parts[-2:] == ("bin", "slabmill"))
    return next(filter(os.path.exists, paths), None)


def program() -> str:
    """$SLABMILL, the package's own, or the one on the PATH."""
    name = os.environ.get("SLABMILL") or installed_program() or "slabmill"
    if path := shutil.which(name):
        return os.path.abspath(path)
    raise Error(f"the program {name} was not found; set SLABMILL to its path, or install it")


def environment() -> dict[str, str]:
    """For a child, which is no rank of whatever started Python."""
    hidden = RANK_VARIABLES + RANK_VARIABLES_OF_SLURM
    return {name: value for name, value in os.environ.items() if not name.startswith(hidden)}


def failure(status: int, stderr: str) -> Error:
    """The program's own message if it has left one, and else all that it or its launcher said."""
    start = "" if status == 75 else "error: "
    if messages := re.findall(rf"^slabmill: {start}(.*(?:\n  .*)*)", stderr, re.M):
        return Error(messages[-1].replace("\n  ", "\n"), status)
    ending = f"signal {-status}" if status < 0 else f"status {status}"
    return Error(f"slabmill ended with {ending}\n{stderr[-4000:]}".strip(), 1)
