"""The editors' schema and the parser know the same keys and the same keywords."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from support import ROOT

SCHEMA = json.loads((ROOT / "src/job/job.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
BASE = {
    "input": {"generate": {"distribution": "normal", "shape": [4, 6]}},
    "output": {"path": "out.zarr"},
}


def schema_at(path):
    node = SCHEMA
    for part in path.split("/"):
        node = node[part]
    return node


def listed(mill, settings, what):
    """The words that the parser offers when it refuses the last of the settings."""
    Path("job.yaml").write_text(json.dumps(BASE))
    message = mill("plan", "job.yaml", *settings.split(), status=2).stderr
    return set(re.search(rf"\(valid {what}: ([^)]*)\)", message)[1].split(", "))


def test_the_schema_is_valid():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)


@pytest.mark.parametrize(
    ("prefix", "path"),
    [
        ("", "properties"),
        ("input.", "$defs/input/properties"),
        ("input.generate.", "$defs/generate/properties"),
        ("steps.0.", "$defs/step/properties"),
        *[
            (f"steps.0.{name}.", f"$defs/step/properties/{name}/properties")
            for name, step in schema_at("$defs/step/properties").items()
            if "properties" in step
        ],
        ("statistics.", "properties/statistics/properties"),
        ("statistics.std.", "$defs/statistic/properties"),
        ("output.", "$defs/output/properties"),
        ("output.compressor.", "$defs/compressor/properties"),
        ("compute=y=x output.arrays.y.", "$defs/array/properties"),
        ("compute=y=x inputs.u.", "$defs/input/properties"),
        ("resources.", "$defs/resources/properties"),
    ],
)
def test_same_keys(mill, prefix, path):
    assert listed(mill, f"{prefix}unheard_of=", "keys") == set(schema_at(path))


@pytest.mark.parametrize(
    ("key", "path"),
    [
        ("input.generate.distribution", "generate/properties/distribution"),
        ("input.generate.dtype", "dtype"),
        ("input={} input.files=a.h5 input.combine", "input/properties/combine"),
        ("statistics.mine.op", "statistic/properties/op"),
        ("output.format", "output/properties/format"),
        ("output.dtype", "dtype"),
        ("output.compressor", "compressor_name"),
        ("output.compressor=blosc output.compressor.cname", "compressor/properties/cname"),
        ("output.compressor=blosc output.compressor.shuffle", "compressor/properties/shuffle"),
    ],
)
def test_same_keywords(mill, key, path):
    known = schema_at(f"$defs/{path}")["anyOf"][0]["enum"]
    assert listed(mill, f"{key}=unheard_of", "values") == set(known)


GOOD = [
    "input: {generate: {distribution: integers, shape: 9, low: -3, high: 3, dtype: i1, seed: 1}}",
    "input: {generate: {distribution: uniform, shape: [2, 3]}, dims: [y, x], select: {x: [0, 2]}}",
    "steps: [{subtract_reference: {index: [0, 1], axis: 0}}, {scale: }, {clip: {max: 1}}]",
    "steps: [{standardize: {axis: all, ddof: 1}}, {select: '::2'}, {transpose: [1, 0]}]",
    "statistics: {mean: , cov: {axis: 1, ddof: 0}, top: {op: max, axis: [0, 1], skipna: true}}",
    "statistics: {mean: {op: std, ddof: 1}}",
    "output: {path: a.zarr, chunks: [2, -1], shards: [4, -1], compressor: {name: zstd, level: 19}}",
    "output: {path: a.h5, chunks: none, compressor: none, dtype: '<f4', overwrite: true}",
    "resources: {memory: 0.5 GiB, threads: 2}",
    "output: {path: a.zarr, attrs: {units: K, gain: 2.5, range: [0, 1], comment: null}}",
    "{compute: y = x + u, inputs: {u: {generate: {distribution: normal, shape: 6}}}}",
    "{compute: y = x, output: {path: a.zarr, dataset: 'g/{array}', arrays: [x, y]}}",
    "{compute: y = x, output: {path: a.zarr, arrays: {x: , y: {dtype: f4, attrs: {a: 1}}}}}",
]
BAD = [
    "input: {}",
    "input: {files: a.h5, files_from: list.txt}",
    "input: {files: a.h5, axis: 0}",
    "input: {files: a.h5, combine: concat}",
    "input: {files: a.h5, select: [0, 1]}",
    "input: {generate: {distribution: normal, shape: [2], high: 1}}",
    "input: {generate: {distribution: integers, shape: [2]}}",
    "input: {generate: {distribution: normal, shape: [2]}, dataset: x}",
    "steps: [{center: }]",
    "steps: [{clip: {}}]",
    "steps: [{scale: , transpose: true}]",
    "statistics: {mine: {axis: 0}}",
    "statistics: {mean: {ddof: 1}}",
    "statistics: {corrcoef: }",
    "statistics: {mine: {op: cov}}",
    "output: {}",
    "output: {path: a.zarr, chunks: [0, 1]}",
    "output: {path: a.zarr, compressor: {name: gzip, level: 10}}",
    "output: {path: a.zarr, compressor: {name: zstd, shuffle: bit}}",
    "resources: {memory: 512}",
    "resources: {threads: 0}",
    "inputs: {u: {files: a.h5}}",
    "{compute: y = x, inputs: {2m: {files: a.h5}}}",
    "{compute: y = x, steps: [{scale: }]}",
    "{compute: y = x, statistics: {mean: }}",
    "{compute: [y = x]}",
    "{compute: y = x, output: {path: a.zarr, array: true}}",
    "{compute: y = x, output: {path: a.zarr, arrays: [y, y]}}",
    "{compute: y = x, output: {path: a.zarr, arrays: {y: {path: b.zarr}}}}",
    "output: {path: a.zarr, arrays: [x]}",
    "output: {path: a.zarr, attrs: {a: {b: 1}}}",
]


@pytest.mark.parametrize("section", GOOD + BAD)
def test_same_verdict(mill, section):
    job = BASE | yaml.safe_load(section)
    Path("job.yaml").write_text(json.dumps(job))
    assert VALIDATOR.is_valid(job) == (section in GOOD)
    result = mill("plan", "job.yaml", status=0 if section in GOOD else 2)
    assert section in GOOD or "job.yaml:1" in result.stderr
