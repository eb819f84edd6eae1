"""Bad input is an exception that names its cause in Python's terms."""

import errno
import pickle
import re

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from support import sample

import colabel

ROWS, LABELS, _ = NORTH = sample(0)
FRAME = NORTH.frame()
CELLS = anndata.AnnData(ROWS)


def with_value(value):
    rows = ROWS.copy()
    rows[7, 3] = value
    return rows


def damaged(part, place, value):
    matrix = scipy.sparse.csr_matrix(ROWS)
    getattr(matrix, part)[place] = value
    return matrix


def with_total():
    numbers = pd.DataFrame(np.abs(ROWS))
    return pd.concat([numbers, numbers.sum().to_frame().T], ignore_index=True)


@pytest.mark.parametrize(
    ("data", "labels", "options", "cause"),
    [
        (ROWS, LABELS[1:], {}, "`labels` has 399 values for 400 rows"),
        (ROWS, None, {}, "no row has a class"),
        (ROWS, "kind", {}, "`labels` names a column"),
        (ROWS, 3, {}, "`labels` is a int"),
        (ROWS, np.eye(400), {}, "shape (400, 400)"),
        (ROWS, [["a", "b"]] * 400, {}, "only one value"),
        (ROWS, {400: "ant"}, {}, 'no row has the id "400"'),
        (ROWS, ["ant"] * 300 + [-1] * 100, {}, '`unlabelled="-1"`'),
        (ROWS, LABELS, {"ids": ["same"] * 400}, 'duplicate id "same" on row 0 and row 1'),
        (ROWS, LABELS, {"min_cell": 0}, "`min_cell` is 0"),
        (ROWS, LABELS, {"min_cell": "ten"}, "`min_cell`: invalid type"),
        (ROWS, LABELS, {"scale": "log"}, "`scale`: unknown variant"),
        (ROWS, LABELS, {"pull": float("nan")}, "must be finite"),
        (ROWS, LABELS, {"min_confidence": 90}, "`min_confidence` is 90"),
        (ROWS, LABELS, {"one_to_one": True}, "`one_to_one` needs `identities`"),
        (ROWS, LABELS, {"layer": "counts"}, "`layer` needs AnnData"),
        (ROWS[:, 0], LABELS, {}, "shape (400,)"),
        (ROWS[:0], [], {}, "no rows"),
        (ROWS[:, :0], LABELS, {}, "feature"),
        (ROWS.astype(complex), LABELS, {}, "complex128"),
        (["a text"] * 400, LABELS, {}, "embedding model"),
        ([[1, 2], [3]], ["a", "b"], {}, "no matrix of numbers"),
        (None, LABELS, {}, "shape ()"),
        (with_value(np.nan), LABELS, {}, 'row 7 (id "7"), column 3'),
        (np.ma.masked_equal(with_value(-999), -999), LABELS, {}, "row 7"),
        (damaged("indices", 5, 24), LABELS, {}, "outside the matrix"),
        (damaged("indices", 5, -1), LABELS, {}, "outside the matrix"),
        (damaged("indptr", 400, 10**6), LABELS, {}, "do not fit together"),
        (FRAME, "kind", {}, '`labels` "kind": there is no such column'),
        (FRAME, FRAME["label"][::-1], {}, "another index"),
        (FRAME[:0], None, {}, "no rows"),
        (FRAME.assign(odd=[[1], "a"] * 200), None, {}, "column odd"),
        (ROWS, pd.Series(LABELS, FRAME["id"]).sort_index(), {"ids": FRAME["id"]}, "another index"),
        (ROWS, LABELS, {"ignore": [1, 2]}, "`ignore` needs columns that have names"),
        (with_total(), [*LABELS, None], {}, "sum of the others"),
        (pl.from_pandas(FRAME).lazy(), None, {}, "`collect`"),
        (CELLS, "kind", {}, "`labels` is 'kind', and `obs` has only []"),
        (CELLS, LABELS, {"use_rep": "X_pca"}, "`obsm` has only []"),
    ],
)
def test_bad_input_names_its_cause(data, labels, options, cause):
    with pytest.raises(colabel.InputError, match=re.escape(cause)) as raised:
        colabel.label(data, labels, **options)
    assert isinstance(raised.value, ValueError)
    assert "--" not in str(raised.value)


def test_a_misspelt_option_is_refused_as_python_would():
    with pytest.raises(TypeError, match="'privat'; is it 'private'"):
        colabel.label(ROWS, LABELS, privat="ant")


def test_simulate_names_the_site_at_fault():
    with pytest.raises(colabel.InputError, match="site b: row 7"):
        colabel.simulate([ROWS, with_value(np.inf)], [LABELS, LABELS])
    with pytest.raises(colabel.InputError, match="each of the 2 sites"):
        colabel.simulate([ROWS, ROWS], LABELS)
    with pytest.raises(colabel.PeerError, match="dimension differs") as raised:
        colabel.simulate([ROWS, ROWS[:, 1:]], [LABELS, None])
    assert pickle.loads(pickle.dumps(raised.value)).kind == "incompatible"


def test_a_missing_file_is_an_os_error_that_names_it(tmp_path):
    with pytest.raises(OSError, match="absent.csv") as raised:
        colabel.label(tmp_path / "absent.csv")
    assert pickle.loads(pickle.dumps(raised.value)).errno == errno.ENOENT


def test_advice_names_calls_and_not_commands(tmp_path):
    with pytest.raises(colabel.InputError, match=re.escape("`Site.init`")):
        colabel.Site(tmp_path).card()


def test_glc_says_how_to_get_it():
    with pytest.raises(colabel.InputError, match="colabel-torch") as raised:
        colabel.Model.train(ROWS, LABELS)
    assert "--" not in str(raised.value)
