"""NCO's record concatenator."""

import os
from glob import glob


def join(workers):
    os.execvp("ncrcat", ["ncrcat", "--no_tmp_fl", *sorted(glob("in/*")), "out/result.nc"])
