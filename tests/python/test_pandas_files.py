"""Files as pandas writes them."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from support import command


@pytest.mark.parametrize("index", [pd.RangeIndex(3, 43), pd.Index(np.arange(40)[::-1] * 7, name="sample")])
def test_the_index_of_a_pandas_parquet_file_gives_the_ids(tmp_path, index):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), index=index, columns=list("pqr"))
    table.assign(label=["a", "b"] + [None] * 38).to_parquet(tmp_path / "rows.parquet")
    command(tmp_path, "simulate", "rows.parquet", "rows.parquet", "--out", "out", "--parquet")
    assert list(pd.read_parquet(tmp_path / "out/a/labels.parquet")["id"]) == [str(id_) for id_ in index]
    assert command(tmp_path, "inspect", "rows.parquet", "--home", "home")["features"]["columns"] == list("pqr")


def test_a_parquet_page_that_fails_its_checksum_is_refused(tmp_path):
    values = np.random.default_rng(0).normal(size=40)
    path = tmp_path / "rows.parquet"
    pd.DataFrame({"x": values}).to_parquet(path, compression=None, write_page_checksum=True, write_statistics=False)
    assert command(tmp_path, "inspect", "rows.parquet", "--home", "home")["rows"] == 40
    path.write_bytes(path.read_bytes().replace(values[7].tobytes(), values[8].tobytes()))
    done = subprocess.run(["colabel", "inspect", path, "--home", tmp_path], capture_output=True, text=True)
    assert done.returncode == 1 and "damaged" in done.stderr
