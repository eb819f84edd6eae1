"""Data for the page, and ways to drive it."""

import csv
import shutil
import struct
import subprocess
import tempfile
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import expect

HOSTILE = ["</script><script>document.title='x'</script>", '=cmd("a")', "café, au lait"]
NAMES = [*HOSTILE, "2", "keyboard", "kettle"]
DOWNLOADS = tempfile.TemporaryDirectory()


def png(colour):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    lines = (b"\0" + bytes(colour) * 300) * 200
    header = struct.pack(">IIBBBBB", 300, 200, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(lines)) + chunk(b"IEND", b"")


def write_sites(folder, classes=6, rows_each=40, noise=1.3, **columns):
    """a.csv and b.csv, in which two more classes have no label. Nor has the last at a, or the first at b."""
    rng = np.random.default_rng(0)
    names = (NAMES + [f"class {c}" for c in range(classes)])[:classes]
    centres, truth = rng.normal(size=(classes + 2, 40)), np.repeat(np.arange(classes + 2), rows_each)
    for site, skipped in (("a", classes - 1), ("b", 0)):
        table = pd.DataFrame(centres[truth] + noise * rng.normal(size=(len(truth), 40))).add_prefix("f")
        table["id"] = [f"=row <{row}>" for row in range(len(truth))]
        is_labelled = [row % rows_each < 2 and c < classes and c != skipped for row, c in enumerate(truth)]
        table["label"] = [names[c] if has else None for c, has in zip(truth, is_labelled, strict=True)]
        table.assign(**columns).to_csv(folder / f"{site}.csv", index=False)


def lines_of(path):
    with path.open(encoding="utf-8") as file:
        return [{name: text.removeprefix("'") for name, text in line.items()} for line in csv.DictReader(file)]


def answers_in(path):
    return {line["id"]: line["label"] for line in lines_of(path)}


def given_in(folder):
    return {line["id"]: line["label"] for line in lines_of(folder / "labels.csv") if line["origin"] == "given"}


@contextmanager
def served(folder, *words):
    """A live review of a.csv into `live`, and its address."""
    words = ["colabel", "review", "a.csv", "--home", "home", "--out", "live", "--no-open", *words]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().strip()
        finally:
            server.terminate()
            server.communicate()


def save(page, path):
    """Saves the page's answers as `path`, and gives them. Playwright does not hear of Firefox's downloads."""
    page.click("#save")
    for _ in range(600):
        files = list(Path(DOWNLOADS.name).iterdir())
        if len(files) == 1 and files[0].suffix in ("", ".csv") and files[0].stat().st_size:
            return answers_in(Path(shutil.move(files[0], path)))
        page.wait_for_timeout(50)
    raise AssertionError(f"the download did not end: {files}")


def current(page):
    return page.locator("#queue > li.current")


def row_with(page, id_):
    return page.locator(f'#queue > li[data-id="{id_}"]')


def choices(row):
    return [button.get_attribute("value") for button in row.locator(".choice > button").all()]


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def expect_answers(page, count):
    """Waits until the page has that many, and a live one has saved them and learned from them."""
    expect(page.locator("#count")).to_contain_text(f"{count} answer")
    expect(page.locator("#count")).not_to_contain_text("…")
