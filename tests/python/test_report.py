"""The report in headless Chromium, which must be on the path."""

import csv
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from support import command

HOSTILE = ["<script>document.title='x'</script>", '=cmd("a")', "café, au lait"]


def make_sites(folder, classes, rows_each):
    rng = np.random.default_rng(0)
    names = (HOSTILE + [f"class {c}" for c in range(classes)])[:classes]
    centres, truth = rng.normal(size=(classes, 40)), np.repeat(np.arange(classes), rows_each)
    for site, skipped in (("a", classes - 1), ("b", 0)):
        table = pd.DataFrame(centres[truth] + 1.3 * rng.normal(size=(len(truth), 40)))
        table["id"] = [f"=row <{row}>" for row in range(len(truth))]
        table["label"] = [names[c] if row % rows_each < 2 and c != skipped else None for row, c in enumerate(truth)]
        table.to_csv(folder / f"{site}.csv")
    return command(folder, "simulate", "a.csv", "b.csv", "--out", "out")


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

    after = command(tmp_path, "simulate", "a.csv", "b.csv", "--labels", "corrections.csv", "-", "--out", "out")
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
