"""GLC and pictures. These need the colabel-torch wheel, so pytest runs them only when it is given this file."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support import assert_same, sample

import colabel


def wheels_command(folder, words):
    subprocess.run([sys.executable, "-m", "colabel", *words.split()], cwd=folder, check=True)


def draw(folder, shade):
    y, x = np.mgrid[:96, :96]
    for name in ("stripes", "dots"):
        (folder / name).mkdir(parents=True)
        for period in range(10, 16):
            is_inked = (x % period < 4) & ((name == "stripes") | (y % period < 4))
            Image.fromarray(np.where(is_inked, 0, shade).astype(np.uint8)).save(folder / name / f"{period}.png")
    return folder


def test_training_and_adapting_give_the_commands_labels(tmp_path):
    source, target = sample(0).frame().assign(label=sample(0).truth), sample(1).frame().drop(columns="label")
    source = source[source["label"] != "unknown"]
    source.to_parquet(tmp_path / "source.parquet")
    target.to_parquet(tmp_path / "target.parquet")
    wheels_command(tmp_path, "train source.parquet --source-seed 3 --out model")
    wheels_command(tmp_path, "adapt target.parquet --model model --epochs 20 --out out")
    adapted = colabel.Model.train(source, seed=3).adapt(target, epochs=20)
    result = pickle.loads(pickle.dumps(adapted)).predict(target)
    assert_same(result, tmp_path / "out")
    assert np.mean(result.labels == sample(1).truth) > 0.8


def test_glc_refines_a_result_and_leaves_pytorch_as_it_was():
    import torch

    before = torch.get_num_threads(), torch.get_rng_state().tolist()
    rows = sample(0)
    assert colabel.label(rows.features, rows.labels, adapt=True, device="cpu").summary["device"] == "cpu"
    assert (torch.get_num_threads(), torch.get_rng_state().tolist()) == before


def test_an_embedding_is_the_commands_and_is_data(tmp_path):
    pictures = draw(tmp_path / "pictures", 255)
    wheels_command(tmp_path, "embed pictures --out rows.npy")
    embedding = colabel.embed(pictures)
    assert np.allclose(embedding.features, np.load(tmp_path / "rows.npy"), atol=1e-4)
    labels = {"dots/10.png": "dots", "stripes/10.png": "stripes"}
    result = colabel.label(embedding, labels, no_unknown=True)
    assert list(result.labels) == [path.split("/")[0] for path in result.ids]
    assert list(colabel.label(pictures, labels, no_unknown=True).labels) == list(result.labels)


def test_a_tuned_backbone_goes_with_its_pickled_model(tmp_path):
    source, target = draw(tmp_path / "source", 255), draw(tmp_path / "target", 200)
    model = colabel.Model.train(source, labels_from_folders=True, tune_blocks=1, epochs=6)
    adapted = model.adapt(target, tune_blocks=1, epochs=2, no_unknown=True)
    result = pickle.loads(pickle.dumps(adapted)).predict(target)
    assert list(result.labels) == [path.split("/")[0] for path in result.ids]
    with pytest.raises(colabel.InputError, match="its own fine-tuned backbone"):
        model.predict(colabel.embed(target))


@pytest.mark.parametrize("name", ["epochs", "batch_size", "learning_rate", "omega"])
def test_a_setting_of_training_is_named_by_its_argument(name):
    with pytest.raises(colabel.InputError, match=f"`{name}`"):
        colabel.Model.train(sample(0).frame(), **{name: 10**6})
