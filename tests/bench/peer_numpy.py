"""NumPy with everything in memory, computing in float64 as slabmill does."""

import numpy as np
import peer_common as common


def _main_job(turn):
    stored = common.recording("in/x.h5").astype(np.float64)
    x = turn(stored)
    x -= x[2].copy()
    x -= x.mean(axis=1, keepdims=True)
    statistics = common.statistics_from(x @ x.T, x.shape[1])
    common.save_hdf5({"data": stored.astype(np.float32), **statistics})


def rows(workers):
    _main_job(lambda x: x)


def columns(workers):
    _main_job(np.transpose)


def correlation(workers):
    common.save_hdf5({"data_corrcoef": np.corrcoef(common.recording("in/x.h5"))})
