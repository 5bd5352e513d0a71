"""Random lines of `compute` against Python's `exec` of the same text.

SLABMILL_SEEDS=FIRST:LAST draws other ones, or more. Each seed of the first test is 20 programs, so
`SLABMILL_SEEDS=0:500 pytest -n 2 tests/test_programs.py -k small` runs 10,000."""

import pytest
from label_programs import LabelWriter, input_writer
from programs import check, draw_case
from test_properties import seeds

TIGHT = ["2MiB", "2MiB", "3MiB", "5MiB", "8MiB"]


@pytest.mark.parametrize("seed", seeds(12))
def test_programs_on_small_arrays(mill, seed):
    volume = [12, 60, 300, 4000][seed % 4]
    check(mill, draw_case(f"small {seed}", volume, 20, [None, None, "16MiB"]))


@pytest.mark.parametrize("seed", seeds(10))
def test_programs_beyond_the_budget(mill, seed):
    check(mill, draw_case(f"large {seed}", 500_000, 1, TIGHT, (10, 10, 3, 0), (2, 2, 3, 3, 4)))


@pytest.mark.parametrize("seed", seeds(3))
def test_products_beyond_the_budget(mill, seed):
    check(mill, draw_case(f"product {seed}", 400_000, 1, TIGHT, (3, 1, 0, 3), (2,)))


@pytest.mark.parametrize("seed", seeds(4))
def test_programs_with_labels(mill, seed):
    volume, programs = [(60, 8), (300, 8), (2000, 8), (300_000, 1)][seed % 4]
    budgets = TIGHT if programs == 1 else [None]
    drawing = {"write_input": input_writer(), "writer": LabelWriter}
    if programs == 1:
        drawing["ndims"] = (2, 3, 4)  # so that each coordinate fits the budget
    check(mill, draw_case(f"labels {seed}", volume, programs, budgets, (3, 12, 2, 0), **drawing))
