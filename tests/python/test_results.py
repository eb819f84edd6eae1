"""What a result and its model hold."""

import pickle

import numpy as np
import pandas as pd
import pytest
from support import ROOT, assert_same, command, sample

import colabel

NORTH, SOUTH = sample(0, noise=1.5), sample(1, noise=1.5)


@pytest.fixture(scope="module")
def result():
    return colabel.simulate([NORTH.frame(), SOUTH.frame()])[0]


def test_a_saved_result_is_the_commands_folder(result, tmp_path):
    NORTH.frame().to_parquet(tmp_path / "a.parquet")
    SOUTH.frame().to_parquet(tmp_path / "b.parquet")
    assert command(tmp_path, "simulate", "a.parquet", "b.parquet", "--out", "out")["a"]["classes"] == result.summary["classes"]
    result.save(tmp_path / "saved")
    for name in ["labels.csv", "review.csv", "aligned.npy", "model/model.safetensors"]:
        assert (tmp_path / "saved" / name).read_bytes() == (tmp_path / "out/a" / name).read_bytes()
    assert [question.id for question in result.review] == list(pd.read_csv(tmp_path / "saved/review.csv")["id"])
    assert all(result.ids[question.row] == question.id for question in result.review)
    assert set(result.origin[result.labels == "dog"]) == {"peer"}


def test_every_option_of_the_method_reaches_it(tmp_path):
    method = {"min_cell": np.int64(4), "rounds": 3, "lambda_c": 2.0, "lambda_m": 3.0, "lambda_g": 4.0, "lambda_u": 0.5}
    method |= {"margin": 1.0, "pull": 2.0, "no_distances": True, "no_entropy_filter": True, "seed": 5, "identities": False}
    options = {"no_unknown": True, "alias": {"cat": "feline"}, "private": "bee", "scale": "columns", "min_confidence": 0.9}
    south = SOUTH.frame().replace("cat", "feline")
    at_north, at_south = colabel.simulate([NORTH.frame(), south], **method, **options)
    assert at_north.summary["settings"] == {name.replace("_", "-"): value for name, value in method.items()}
    assert at_south.summary["peers"][0]["taught"] == ["ant", "feline"]
    assert np.array_equal(pd.isna(at_north.labels), at_north.confidence < 0.9)
    assert set(at_north.origin[at_north.confidence < 0.9]) == {"doubtful"}


def test_the_best_candidate_is_the_label(result):
    labels, scores = result.candidates
    assert np.array_equal(labels[:, 0], result.labels)
    assert np.allclose(scores[:, 0], result.confidence, atol=0.00051)
    assert np.array_equal(pd.isna(labels), scores == 0)


def test_a_notebook_shows_a_label_as_text():
    hostile = ["<img src=x onerror=alert(1)>\x1b[2J" if label == "ant" else label for label in NORTH.labels]
    result = colabel.label(NORTH.features, hostile)
    for shown in (result, result.model.predict(NORTH.features)):
        assert "<img" not in shown._repr_html_()
        assert "&lt;img" in shown._repr_html_()
        assert "400 rows labelled" in repr(shown)
        assert "\x1b" not in repr(shown)


def test_a_model_predicts_as_the_command_does_saved_or_pickled(result, tmp_path):
    new = SOUTH.frame().drop(columns="label")
    new.to_parquet(tmp_path / "new.parquet")
    result.model.save(tmp_path / "model")
    command(tmp_path, "predict", "new.parquet", "--model", "model", "--out", "out")
    for model in (result.model, colabel.Model.load(tmp_path / "model"), pickle.loads(pickle.dumps(result.model))):
        assert model.classes == ["ant", "bee", "cat", "dog"]
        assert_same(model.predict(new), tmp_path / "out")
    assert "unknown" not in result.model.predict(new, no_unknown=True).labels


def test_a_model_of_the_first_format_opens_and_can_be_pickled():
    manifests = [path for path in (ROOT / "tests/golden/v1").rglob("manifest.json") if '"cda"' in path.read_text()]
    model = colabel.Model.load(manifests[0].parent)
    assert pickle.loads(pickle.dumps(model)).classes == model.classes != []


def test_saving_replaces_no_file_of_the_users(result, tmp_path):
    for name, save in [("labels.csv", result.save), ("manifest.json", result.model.save)]:
        (tmp_path / name).write_text("mine")
        with pytest.raises(colabel.InputError, match="will not replace"):
            save(tmp_path)
        assert (tmp_path / name).read_text() == "mine"
