"""Each kind of data gives what the command gives for a file of it."""

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from support import assert_same, command, sample

import colabel

NORTH, SOUTH = sample(0), sample(1)


def labelled_by_command(folder, *words):
    command(folder, "label", *words, "--home", "home", "--out", "out")
    return folder / "out"


def save_labels(folder):
    pd.DataFrame({"id": range(400), "label": NORTH.labels}).to_csv(folder / "labels.csv", index=False)


def cells(site, matrix=np.asarray):
    frame = site.frame().set_index("id")
    names = frame.columns.drop("label")
    obs = frame[["label"]].rename(columns={"label": "kind"}).astype("category")
    return anndata.AnnData(matrix(site.features), obs=obs, var=pd.DataFrame(index=names))


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: rows,
        lambda rows: rows.astype(np.float64),
        lambda rows: rows.astype(np.float16),
        lambda rows: rows.astype(">f4"),
        lambda rows: (10 * rows).astype(np.int8),
        lambda rows: rows > 0,
        lambda rows: rows[:, :, None, None],
        lambda rows: rows[:, ::-1],
        lambda rows: rows[:, 3:20:2],
        lambda rows: np.repeat(rows, 2, axis=0)[::2],
        np.asfortranarray,
    ],
)
def test_an_array_of_any_type_and_layout_equals_its_file(tmp_path, form):
    rows = form(NORTH.features)
    np.save(tmp_path / "rows.npy", rows)
    save_labels(tmp_path)
    out = labelled_by_command(tmp_path, "rows.npy", "--labels", "labels.csv")
    result = colabel.label(rows, NORTH.labels)
    assert_same(result, out)
    assert np.array_equal(result.aligned, np.load(out / "aligned.npy"))


@pytest.mark.parametrize("form", [scipy.sparse.csr_matrix, scipy.sparse.csc_array, scipy.sparse.coo_array])
def test_a_sparse_matrix_equals_its_file(tmp_path, form):
    rows = form(np.maximum(NORTH.features, 0))
    scipy.sparse.save_npz(tmp_path / "rows.npz", rows)
    save_labels(tmp_path)
    assert_same(colabel.label(rows, NORTH.labels), labelled_by_command(tmp_path, "rows.npz", "--labels", "labels.csv"))


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("id"),
        lambda frame: frame.astype({"label": "category"}),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame[frame.columns[::-1]],
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"label": pl.Categorical}),
        pa.Table.from_pandas,
        pa.RecordBatch.from_pandas,
        lambda frame: pa.Table.from_batches(pa.Table.from_pandas(frame).to_batches(37)),
    ],
)
def test_a_table_with_gaps_and_text_equals_its_file(tmp_path, form):
    frame = NORTH.frame().assign(remark="fine")
    frame.iloc[30, 2] = np.nan
    frame.to_parquet(tmp_path / "rows.parquet")
    assert_same(colabel.label(form(frame)), labelled_by_command(tmp_path, "rows.parquet"))


def test_a_long_column_of_lists_equals_its_array_from_any_offset():
    rows = sample(0, rows=9000)
    table = pa.table({"embedding": list(rows.features.astype(np.float64)), "label": rows.labels}).slice(3)
    expected = colabel.label(rows.features[3:], rows.labels[3:])
    assert np.array_equal(colabel.label(table).confidence, expected.confidence)


def test_the_codes_of_hugging_face_are_read_as_their_names(tmp_path):
    names = ["ant", "bee", "cat", "unknown"]
    codes = [names.index(label) if label else -1 for label in NORTH.labels]
    described = '{"info": {"features": {"label": {"names": ["ant", "bee", "cat", "unknown"]}}}}'
    table = pa.table({"embedding": list(NORTH.features), "label": codes}, metadata={"huggingface": described})
    pq.write_table(table, tmp_path / "rows.parquet")
    assert_same(colabel.label(table), labelled_by_command(tmp_path, "rows.parquet"))


@pytest.mark.parametrize("matrix", [np.asarray, scipy.sparse.csr_matrix])
def test_genes_are_matched_by_name_as_columns_are(tmp_path, matrix):
    north, south = cells(NORTH, matrix), cells(SOUTH, matrix)[:, :1:-1]
    NORTH.frame().to_parquet(tmp_path / "a.parquet")
    SOUTH.frame().iloc[:, 2:].to_parquet(tmp_path / "b.parquet")
    command(tmp_path, "simulate", "a.parquet", "b.parquet", "--out", "out")
    results = colabel.simulate([north, south], "kind")
    assert_same(results[0], tmp_path / "out/a")
    assert_same(results[1], tmp_path / "out/b")
    assert np.mean(results[0].labels == NORTH.truth) > 0.9


def test_anndata_gives_a_layer_or_a_representation_and_takes_the_result(tmp_path):
    north = cells(NORTH)
    expected = colabel.label(north, "kind")
    north.write_h5ad(tmp_path / "north.h5ad")
    assert np.array_equal(colabel.label(anndata.read_h5ad(tmp_path / "north.h5ad", backed="r"), "kind").labels, expected.labels)
    other = north.copy()
    other.layers["kept"], other.obsm["X_pca"], other.X = north.X, north.X, None
    assert np.array_equal(colabel.label(other, "kind", layer="kept").confidence, expected.confidence)
    bare = colabel.label(NORTH.features, NORTH.labels)
    assert np.array_equal(colabel.label(other, "kind", use_rep="X_pca").confidence, bare.confidence)

    expected.annotate(north)
    north.write_h5ad(tmp_path / "north.h5ad")
    again = anndata.read_h5ad(tmp_path / "north.h5ad")
    assert list(again.obs["colabel"]) == list(expected.labels)
    assert set(again.obs["colabel_origin"]) == {"given", "inferred"}
    assert np.array_equal(again.obsm["X_colabel"], expected.aligned)
    with pytest.raises(colabel.InputError, match="another order"):
        expected.annotate(north[::-1].copy())


NUMBERS = [None if label is None else ["ant", "bee", "cat", "unknown"].index(label) for label in NORTH.labels]


@pytest.mark.parametrize(
    "labels",
    [
        NUMBERS,
        np.array(NUMBERS, dtype=float),
        np.array([-1 if label is None else label for label in NUMBERS]),
        np.ma.masked_invalid(np.array(NUMBERS, dtype=float)),
        pd.Series(NUMBERS, dtype="Int64"),
        pd.Categorical(NUMBERS),
        pl.Series(NUMBERS),
        pa.array(NUMBERS),
        {row: label for row, label in enumerate(NUMBERS) if label is not None},
    ],
)
def test_labels_in_any_form_are_the_same(labels):
    expected = colabel.label(NORTH.features, ["" if label is None else str(label) for label in NUMBERS])
    assert set(expected.labels) >= {"0", "1", "2", "3"}
    assert np.array_equal(colabel.label(NORTH.features, labels).labels, expected.labels)


def test_paths_are_read_as_the_command_reads_them(tmp_path):
    np.save(tmp_path / "rows.npy", NORTH.features)
    save_labels(tmp_path)
    out = labelled_by_command(tmp_path, "rows.npy", "--labels", "labels.csv")
    assert_same(colabel.label(str(tmp_path / "rows.npy"), str(tmp_path / "labels.csv")), out)
    assert_same(colabel.label(tmp_path / "rows.npy", NORTH.labels), out)
    assert_same(colabel.label(NORTH.features, tmp_path / "labels.csv"), out)


def test_labels_stand_in_place_of_the_label_column_and_corrections_win():
    frame = NORTH.frame().assign(label=NORTH.truth)
    result = colabel.label(frame, NORTH.labels, corrections={"row-0": "bee", "row-3": "dog"})
    assert np.count_nonzero(result.origin == "given") == 17
    assert list(result.labels[:4]) == ["bee", "bee", "cat", "dog"]


def test_an_array_is_not_copied_and_a_change_to_it_gives_no_wrong_result(tmp_path):
    rows = NORTH.features.copy()
    result = colabel.label(rows, NORTH.labels)
    rows[399, 23] += 1
    for late in (lambda: result.aligned, lambda: result.save(tmp_path / "out")):
        with pytest.raises(colabel.InputError, match="has changed"):
            late()
    assert not (tmp_path / "out").exists()


def test_a_result_keeps_its_array_alive():
    result = colabel.label(NORTH.features.astype(np.float64), NORTH.labels)
    np.full(NORTH.features.shape, 7.0)
    assert np.array_equal(result.aligned, colabel.label(NORTH.features, NORTH.labels).aligned)


@pytest.mark.parametrize("matrix", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("by_position", [False, True])
def test_ignored_genes_and_annotations_are_left_out(matrix, by_position):
    north = cells(NORTH, matrix)
    expected = colabel.label(north[:, 2:], "kind", by_position=by_position)
    north.obs["label"] = "wrong"
    options = {"ignore": [*north.var_names[:2], "label"], "by_position": by_position}
    assert np.array_equal(colabel.label(north, "kind", **options).aligned, expected.aligned)
    assert "wrong" not in expected.model.predict(north, **options).labels


def test_cells_with_numbers_for_names_are_not_annotated_out_of_order():
    numbered = anndata.AnnData(NORTH.features)
    with pytest.raises(colabel.InputError, match="another order"):
        colabel.label(numbered, NORTH.labels).annotate(numbered[::-1].copy())
    named = cells(NORTH)
    colabel.label(named.X, NORTH.labels).annotate(named)
    assert named.obs["colabel"]["row-1"] == "bee"


@pytest.mark.parametrize("form", [lambda frame: frame, pl.from_pandas])
def test_a_column_that_is_passed_as_a_series_is_no_feature(form):
    frame = form(NORTH.frame().assign(patient=np.arange(400) % 50 * 1000))
    assert colabel.label(frame, groups=frame["patient"]).aligned.shape == (400, 24)


@pytest.mark.parametrize(
    "index",
    [
        pd.MultiIndex.from_product([range(40), range(10)]),
        pd.date_range("2020-01-01", periods=400),
        pd.period_range("2020-01-01", periods=400),
        pd.Index(np.arange(400) / 2),
        pd.RangeIndex(800, 0, -2),
    ],
)
def test_labels_by_any_index_find_their_rows(index):
    frame = pd.DataFrame(NORTH.features, index=index)
    result = colabel.label(frame, pd.Series(NORTH.labels, index).dropna().to_dict())
    assert np.array_equal(result.labels, colabel.label(NORTH.features, NORTH.labels).labels)


@pytest.mark.parametrize(
    ("form", "options"),
    [
        (lambda frame: frame.assign(remark=["text", "more", "words", 3] * 100), {}),
        (lambda frame: frame.assign(label=frame["label"].fillna(-1)), {}),
        (lambda frame: frame.astype({"gene0": "Sparse[float32]"}), {}),
        (lambda frame: pl.from_pandas(frame).with_columns(remark=None), {}),
        (lambda frame: frame.assign(id="same", label=["a", "-1"] * 200), {"ids": range(400), "labels": NORTH.labels}),
    ],
)
def test_an_untidy_frame_equals_the_tidy_one(form, options):
    assert np.array_equal(colabel.label(form(NORTH.frame()), **options).confidence, colabel.label(NORTH.frame()).confidence)


@pytest.mark.parametrize("names", [[b"1", b"49", b"<=50"], np.float32([0.1, 0.2, 3]), ["<=50K", "a,b", "x=y=z"]])
def test_options_spell_a_class_as_its_labels_do(names):
    spelt = dict(zip(["bee", "cat", "dog"], names, strict=True))
    labels = [spelt.get(label) for label in SOUTH.labels]
    options = {"private": names[0], "alias": {names[2]: "ant"}}
    at_north, at_south = colabel.simulate([NORTH.features, SOUTH.features], [NORTH.labels, labels], **options)
    assert len(at_north.summary["peers"][0]["taught"]) == 2
    assert "ant" in at_north.summary["peers"][0]["taught"]
    assert "ant" not in at_south.model.classes


def test_a_column_of_the_model_stays_a_feature_in_a_batch_where_it_counts_the_rows():
    frame = NORTH.frame().assign(visits=np.arange(400) % 20)
    model = colabel.label(frame).model
    whole = model.predict(frame, ignore="label")
    assert np.array_equal(model.predict(frame[:20], ignore="label").confidence, whole.confidence[:20])
