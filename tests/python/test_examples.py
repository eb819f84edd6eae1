"""The examples and the manual's Python, run as they are written."""

import os
import re
import subprocess
import sys

import anndata
import pandas as pd
from support import ROOT, command, labels_in, sample


def example(name, folder, *words):
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    words = [sys.executable, ROOT / "examples/python" / name, *words]
    return subprocess.run(words, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def assert_each_site_gains(printed, least):
    figures = re.findall(r"(\d+)% alone, (\d+)% together", printed)
    assert len(figures) == 2
    assert all(int(together) >= max(least, int(alone) + 5) for alone, together in figures), printed


def test_two_laboratories(tmp_path):
    assert_each_site_gains(example("cells.py", tmp_path), 70)
    assert "X_colabel" in anndata.read_h5ad(tmp_path / "north.h5ad").obsm


def test_two_support_teams(tmp_path):
    assert_each_site_gains(example("tickets.py", tmp_path), 80)


def test_spark_gives_the_labels_of_predict(tmp_path):
    rows = sample(0, rows=30_000, noise=1.5).frame()
    (tmp_path / "rows").mkdir()
    for part in range(3):
        rows[part::3].to_parquet(tmp_path / f"rows/part-{part}.parquet", index=False)
    example("spark.py", tmp_path, "rows", "out", "--sample", "2000")
    command(tmp_path, "predict", "rows", "--model", "out/model", "--out", "expected")
    labels, expected = pd.read_parquet(tmp_path / "out/labels"), labels_in(tmp_path / "expected")
    pd.testing.assert_frame_equal(labels.set_index("id").sort_index(), expected.set_index("id").sort_index(), check_exact=True)
    assert set(labels["label"]) == {"ant", "bee", "cat", "unknown"}


def test_the_manual(tmp_path):
    # Blocks marked `py` need another machine or the user's own data.
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    done = subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True)
    assert "Learned from b" in done.stdout
