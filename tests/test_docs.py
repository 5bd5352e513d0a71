"""The manual's examples run and give what it says, and what it points to exists."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import jsonschema
import numpy as np
import pytest
import xarray as xr
import yaml
from numpy.testing import assert_allclose
from support import PROGRAM, ROOT, read

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def text_of(page):
    return (ROOT / page).read_text()


def blocks(text, language):
    return [code for kind, code in BLOCK.findall(text) if kind == language]


def shell(command):
    env = os.environ | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    return subprocess.run(
        ["bash", "-ec", command],
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )


def steady_words(output):
    """Leaves out progress, times, amounts of bytes and the sizes that the planner chooses."""
    output = re.sub(r"^( *time:|slabmill: pass) .*", "", output, flags=re.M)
    output = re.sub(r"(chunks +|\d+ tiles? of )\[.*?\]|in \d+ files|\d+ can be used", "#", output)
    return re.sub(r"[\d.]+ (s|bytes|[KMG]iB)\b", "#", output).split()


def test_tutorial(mill):
    names, commands = {}, 0
    for language, code in BLOCK.findall(text_of("docs/tutorial.md")):
        if language == "python":
            exec(code, names)
        elif language == "yaml":
            Path("job.yaml").write_text(code)
        elif language == "console":
            for exchange in re.split(r"^\$ ", code, flags=re.M)[1:]:
                command, shown = re.split(r"(?<!\\)\n", exchange, maxsplit=1)
                result = shell(command)
                parts = [" ".join(steady_words(part)) for part in shown.split("...\n")]
                pattern = ".*".join(map(re.escape, parts))
                assert re.fullmatch(pattern, " ".join(steady_words(result.stdout))), result.stdout
                assert result.returncode == (2 if "error:" in shown else 0)
                commands += 1
    assert commands == text_of("docs/tutorial.md").count("\n$ ")
    assert_allclose(read("anomaly.nc", "anomaly"), names["stored"].anomaly, atol=1e-6)
    mill("verify", "south.yaml")


@pytest.mark.parametrize(
    ("page", "files", "reference", "output"),
    [
        ("README.md", "samples/rec_{}.h5", 2, ("out/result.zarr", "std")),
        ("docs/job.md", "sessions/day_{}.h5", 0, ("cleaned.zarr", "voltage_std")),
    ],
)
def test_opening_job(mill, page, files, reference, output):
    x = np.random.default_rng(0).random((4, 60))
    Path(files).parent.mkdir()
    for n, part in enumerate(np.hsplit(x, 3)):
        with h5py.File(files.format(n), "w") as file:
            file["x"] = file["voltage"] = part
    Path("job.yaml").write_text(blocks(text_of(page), "yaml")[0])
    mill("run", "job.yaml")
    assert_allclose(read(*output), (x - x[reference]).std(axis=1))


RECIPES = {
    section.partition("\n")[0]: section
    for section in text_of("docs/recipes.md").split("\n## ")
    if blocks(section, "yaml")
}


def save_temperatures(path, temp, first_day):
    days = ("time", first_day + np.arange(len(temp), dtype=float), {"units": "days since 2000-1-1"})
    coordinates = {"time": days, "lat": np.arange(8.0), "lon": np.arange(12.0)}
    data = xr.Dataset({"temp": (("time", "lat", "lon"), temp)}, coordinates)
    data.to_netcdf(path, unlimited_dims=["time"], encoding={"temp": {"_FillValue": -999.0}})


@pytest.fixture
def expected(mill):
    """Makes the recipes' inputs, and gives for each recipe the arrays that it should store."""
    rng = np.random.default_rng(0)
    temp, x = rng.normal(280, 5, (15, 8, 12)), rng.random((40, 120))
    temp[1, 3, 4] = np.nan
    months = np.split(temp, 3)
    for n, month in enumerate(months):
        save_temperatures(f"month_{n + 1:02}.nc", month, 5 * n)
        save_temperatures(f"member_{n}.nc", month, 0)
    for n, part in enumerate(np.hsplit(x, 12)):
        with h5py.File(f"rec_{n}.h5", "w") as file:
            file["x"] = part
    np.save("scan.npy", x)
    return {
        "year.nc": {"temp": temp},
        "region.nc": {"temp": months[0][::2, 2:6]},
        "mean.nc": {"temp_mean": np.nanmean(temp, axis=0)},
        "ensemble.nc": {"temp_mean": np.nanmean(months, axis=0)},
        "anomalies.zarr": {"temp": temp - np.nanmean(temp, axis=0)},
        "departures.nc": {"temp": temp - np.nanmean(temp, axis=0)},
        "series.zarr": {"temp": temp},
        "reordered.nc": {"temp": months[0].transpose(1, 2, 0)},
        "channels.h5": {"x_std": x.std(axis=1), "x_corrcoef": np.corrcoef(x)},
        "scan.zarr": {"": x.astype("f4")},
    }


def check_recipe(title, expected):
    (job,) = blocks(RECIPES[title], "yaml")
    path = yaml.safe_load(job)["output"]["path"]
    for name, values in expected[path].items():
        stored = xr.load_dataset(path)[name].values if name.startswith("temp") else read(path, name)
        if stored.ndim > values.ndim:  # ncra keeps the axis that it averages
            stored = stored.squeeze(0)
        assert_allclose(stored, values, rtol=1e-12, atol=1e-12, strict=True)


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(mill, expected, title):
    Path("job.yaml").write_text(blocks(RECIPES[title], "yaml")[0])
    mill("run", "job.yaml")
    check_recipe(title, expected)


@pytest.mark.long
@pytest.mark.parametrize("title", RECIPES)
def test_recipe_in_python(expected, title):
    pytest.importorskip("dask.array")
    imports = blocks(text_of("docs/recipes.md"), "python")[0]
    exec(imports + blocks(RECIPES[title], "python")[0], {})
    check_recipe(title, expected)


@pytest.mark.long
@pytest.mark.parametrize("title", [title for title in RECIPES if blocks(RECIPES[title], "sh")])
def test_recipe_in_the_shell(expected, title):
    commands = blocks(RECIPES[title], "sh")[0]
    if not shutil.which(commands.split()[0]):
        pytest.skip(f"{commands.split()[0]} is not installed")
    result = shell(commands)
    assert result.returncode == 0, result.stdout
    check_recipe(title, expected)


def test_every_job_and_part_of_one_fits_the_schema():
    schema = jsonschema.Draft202012Validator(json.loads(text_of("src/job/job.schema.json")))
    rest = {"input": {"files": "in.h5"}, "output": {"path": "out.zarr"}}
    texts = [code for page in PAGES for code in blocks(text_of(page), "yaml")]
    for text in texts + [path.read_text() for path in ROOT.glob("configs/*.yaml")]:
        job = yaml.safe_load(text)
        schema.validate(({"output": rest["output"]} if "compute" in job else rest) | job)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_and_paths_lead_somewhere(page):
    prose = BLOCK.sub("", text_of(page))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose)):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
    for path in re.findall(r"`((?:src|tests|jobs|configs|docs)/[\w./-]*)[` ]", prose):
        assert (ROOT / path).exists(), path


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in text_of("README.md")] == []


def test_the_contributors_guide_names_what_is_in_the_code():
    rows = re.findall(r"^\| `(src/\S+)` \|(.*)", text_of("docs/contributing.md"), re.M)
    assert rows
    for path, rest in rows:
        for name in re.findall(r"`(\w+)`", rest):
            assert name in text_of(path), f"{path} has no {name}"


def test_the_architecture_has_every_layer_and_names_what_is_in_the_code():
    page = text_of("docs/architecture.md")
    layers = re.findall(r"^\| `(\w+)` \|", page[: page.index("\n## One job")], re.M)
    assert sorted(layers) == sorted(path.name for path in ROOT.glob("src/*") if path.is_dir())
    words = set(
        re.findall(r"\w+", "".join(path.read_text() for path in ROOT.glob("src/**/*.[ch]")))
    )
    assert [name for name in re.findall(r"`(sm_\w+)`", page) if name not in words] == []


def test_the_architectures_job_takes_the_passes_that_it_says(mill):
    with h5py.File("rec.h5", "w") as file:
        file.create_dataset("x", (16, 2_000_000), "i2", chunks=(16, 10_000))
    plan = mill.plan(yaml.safe_load(blocks(text_of("docs/architecture.md"), "yaml")[0]))
    first, second = plan["pass_list"]
    assert re.fullmatch(r"find (?=.*the means)(?=.*std).*", first["what"])
    assert not first["write_bytes"] and second["what"] == "write y"
