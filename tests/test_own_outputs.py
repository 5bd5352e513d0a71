"""A pattern leaves out the job's own output, and nothing else."""

import h5py
import pytest
from support import read


@pytest.mark.parametrize(
    "datasets, inputs, name", [(["u"], ["a", "data"], "u"), (["u", "v"], ["a", "u"], "data")]
)
def test_stacked_datasets(mill, datasets, inputs, name):
    for value, stem in enumerate(inputs):
        with h5py.File(f"{stem}.h5", "w") as file:
            file["u"] = file["v"] = [value]
    source = {"files": "*.h5", "dataset": datasets, "stack_datasets": True}
    output = {"path": "{name}.h5", "overwrite": True}
    for _ in range(2):
        mill.run({"input": source | {"combine": "concat", "axis": 1}, "output": output})
        assert read(f"{name}.h5", name).tolist() == [[0, 1]] * len(datasets)
