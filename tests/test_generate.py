"""Generated input: its distributions, and that a value depends only on the seed and position."""

import math

import numpy as np
import pytest
from model import assert_same_bits, job_for, results

COUNT = 400_000


def generate(mill, shape=(COUNT,), **recipe):
    return results(mill, job_for({"generate": {"shape": list(shape), **recipe}}))["y"]


def assert_evenly_spread(shares):
    """Kolmogorov's test, and independence of near values, each at about one in a million."""
    assert np.abs(np.sort(shares) - np.arange(COUNT) / COUNT).max() < 2.7 / COUNT**0.5
    for x in shares, np.abs(shares - 0.5):
        for lag in 1, 8, 16:
            assert abs(np.corrcoef(x[lag:], x[:-lag])[0, 1]) < 5 / COUNT**0.5


def test_normal(mill):
    z = (generate(mill, distribution="normal", mean=10, std=0.1, seed=3) - 10) / 0.1
    assert_evenly_spread(np.array([math.erfc(-x / 2**0.5) / 2 for x in z.tolist()]))
    tail = COUNT * math.erfc(3.5 / 2**0.5)
    assert abs((np.abs(z) > 3.5).sum() - tail) < 5 * tail**0.5


def test_uniform(mill):
    assert_evenly_spread((generate(mill, distribution="uniform", low=-3, high=5) + 3) / 8)


def test_rounding_never_reaches_the_upper_limit(mill):
    x = generate(mill, distribution="uniform", low=0.1, high=1, dtype="float16")
    assert 0.1 <= float(x.min()) < 0.1001
    assert x.max() == np.nextafter(np.float16(1), np.float16(0))


def test_few_integers(mill):
    x = generate(mill, distribution="integers", low=-3, high=4)
    values, counts = np.unique(x, return_counts=True)
    assert (x.dtype, values.tolist()) == ("i8", list(range(-3, 4)))
    assert np.abs(counts - COUNT / 7).max() < 5 * (COUNT / 7) ** 0.5


def test_integers_wider_than_a_double(mill):
    x = generate(mill, distribution="integers", high=3 * 2**62, dtype="uint64")
    assert_evenly_spread(x / (3 * 2.0**62))
    assert abs((x % 2).mean() - 0.5) < 2.5 / COUNT**0.5


@pytest.mark.sanitize
@pytest.mark.parametrize("distribution", ["normal", "uniform"])
def test_only_the_seed_and_the_position_matter(mill, distribution):
    recipe = {"distribution": distribution, "shape": [301, 403], "seed": 7}
    whole = generate(mill, **recipe)
    job = job_for({"generate": recipe}, [{"select": "5::3, ::-2"}], chunks=[17, 50])
    for cpu, ranks in ("plain", 1), ("avx2", 2):
        found = results(mill, job, ranks=ranks, env={"SLABMILL_CPU": cpu})
        assert_same_bits(found, {"y": whole[5::3, ::-2]})
    assert not np.isin(generate(mill, **recipe | {"seed": 8}), whole).any()
