"""Prints the FLOP/s of dsyrk alone on a matrix, summed over cores that all run it at once."""

import time

import numpy as np
from peer_common import processes
from scipy.linalg.blas import dsyrk


def _best_rate(shape):
    rows, columns = shape
    x = np.asfortranarray(np.random.default_rng(0).random(shape))
    products, times = np.ones((rows, rows), order="F"), []
    for _ in range(3):
        start = time.perf_counter()
        dsyrk(1.0, x, c=products, overwrite_c=True)
        times.append(time.perf_counter() - start)
    return rows * (rows + 1) * columns / min(times)


def probe(workers, rows, columns):
    with processes(workers) as pool:
        print(sum(pool.map(_best_rate, [(rows, columns)] * workers)))
