"""The report in headless Chromium, and files from pandas. `colabel` and `chromium` must be on the path."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

HOSTILE = ["<script>document.title='x'</script>", '=cmd("a")', "café, au lait"]


def colabel(folder, *words):
    return json.loads(subprocess.run(["colabel", *words, "--json"], cwd=folder, check=True, stdout=subprocess.PIPE).stdout)


def make_sites(folder, classes, rows_each):
    rng = np.random.default_rng(0)
    names = (HOSTILE + [f"class {c}" for c in range(classes)])[:classes]
    centres, truth = rng.normal(size=(classes, 40)), np.repeat(np.arange(classes), rows_each)
    for site, skipped in (("a", classes - 1), ("b", 0)):
        table = pd.DataFrame(centres[truth] + 1.3 * rng.normal(size=(len(truth), 40)))
        table["id"] = [f"=row <{row}>" for row in range(len(truth))]
        table["label"] = [names[c] if row % rows_each < 2 and c != skipped else None for row, c in enumerate(truth)]
        table.to_csv(folder / f"{site}.csv")
    return colabel(folder, "simulate", "a.csv", "b.csv", "--out", "out")


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-background-networking"])
        page, faults = browser.new_page(), []
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request.url))
        yield page
        assert faults == []


def test_labels_corrected_from_the_keyboard_are_given_in_the_next_run(page, tmp_path):
    before = make_sites(tmp_path, 5, 40)
    page.goto((tmp_path / "out/a/report.html").as_uri())
    assert page.title() == "colabel report"
    assert set(HOSTILE) <= set(page.locator("#result td:first-child").all_inner_texts())
    rows = page.locator("#queue li")
    first = next(row for row in range(20) if rows.nth(row).locator("em").count() == 0)
    ids, suggested, second = (
        [rows.nth(first + row).get_attribute(name) for row in range(6)]
        for name in ("data-id", "data-suggested", "data-runner-up")
    )
    rows.nth(first).focus()
    for key in ["Enter", "2", "u", "ArrowDown", "e"]:
        page.keyboard.press(key)
    page.keyboard.type('=new, "class"')
    for key in ["Enter", "Enter", "ArrowUp", "Backspace"]:
        page.keyboard.press(key)
    assert page.inner_text("#count").startswith("4 of")
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(tmp_path / "corrections.csv")

    after = colabel(tmp_path, "simulate", "a.csv", "b.csv", "--labels", "corrections.csv", "-", "--out", "out")
    assert after["a"]["given"] == before["a"]["given"] + 4
    with (tmp_path / "out/a/labels.csv").open(encoding="utf-8") as file:
        lines = [line for line in csv.DictReader(file) if line["origin"] == "given"]
    given = {line["id"].removeprefix("'"): line["label"].removeprefix("'") for line in lines}
    assert [given.get(id_) for id_ in ids] == [suggested[0], second[1], "unknown", None, '=new, "class"', None]


@pytest.mark.parametrize(("classes", "rows_each"), [(5, 40), (500, 8)])
def test_the_page_fits_wide_and_narrow(page, tmp_path, classes, rows_each):
    make_sites(tmp_path, classes, rows_each)
    page.goto((tmp_path / "out/a/report.html").as_uri())
    assert page.locator("#result tbody tr").count() == classes + 1
    assert page.locator("svg.map").count() == 2
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_python_example():
    example = Path(__file__).parent.parent / "examples/from_python.py"
    printed = subprocess.run([sys.executable, example], check=True, stdout=subprocess.PIPE, text=True).stdout
    assert "(1797, 64)" in printed
    assert float(printed.split("accuracy: ")[1]) > 0.7


@pytest.mark.parametrize("index", [pd.RangeIndex(3, 43), pd.Index(np.arange(40)[::-1] * 7, name="sample")])
def test_the_index_of_a_pandas_parquet_file_gives_the_ids(tmp_path, index):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), index=index, columns=list("pqr"))
    table.assign(label=["a", "b"] + [None] * 38).to_parquet(tmp_path / "rows.parquet")
    colabel(tmp_path, "simulate", "rows.parquet", "rows.parquet", "--out", "out", "--parquet")
    assert list(pd.read_parquet(tmp_path / "out/a/labels.parquet")["id"]) == [str(id_) for id_ in index]
    assert colabel(tmp_path, "inspect", "rows.parquet", "--home", "home")["features"]["columns"] == list("pqr")


def test_a_parquet_page_that_fails_its_checksum_is_refused(tmp_path):
    values = np.random.default_rng(0).normal(size=40)
    path = tmp_path / "rows.parquet"
    pd.DataFrame({"x": values}).to_parquet(path, compression=None, write_page_checksum=True, write_statistics=False)
    assert colabel(tmp_path, "inspect", "rows.parquet", "--home", "home")["rows"] == 40
    path.write_bytes(path.read_bytes().replace(values[7].tobytes(), values[8].tobytes()))
    done = subprocess.run(["colabel", "inspect", path, "--home", tmp_path], capture_output=True, text=True)
    assert done.returncode == 1 and "damaged" in done.stderr
