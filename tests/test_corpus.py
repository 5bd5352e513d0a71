"""Files from other people's software copy to the values that their own readers give."""

import hashlib
import json

import pytest
from support import CORPUS, needs_corpus, read

LISTS = [CORPUS / "cases.json", CORPUS / "tiff-and-classic.json"] if CORPUS.exists() else []
CASES = [case for path in LISTS for case in json.loads(path.read_text())]


@needs_corpus
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['path']}:{case['dataset']}")
def test_copy_has_the_recorded_hash(mill, case):
    source = {"files": str(CORPUS / case["path"]), "decode": False}
    if case["dataset"] not in (None, "/"):
        source["dataset"] = case["dataset"]
    mill.run({"input": source, "output": {"path": "out.h5", "dataset": "copy"}})

    values = read("out.h5", "copy")
    assert list(values.shape) == case["shape"]
    assert values.dtype.name == case["dtype"]
    assert hashlib.sha256(values.tobytes()).hexdigest() == case["sha256"]
