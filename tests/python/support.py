"""What the tests share. `colabel` must be on the path."""

import json
import socket
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[2]
CLASSES = np.array(["ant", "bee", "cat", "dog", "unknown"])


def command(folder, *words):
    done = subprocess.run(["colabel", *words, "--json"], cwd=folder, check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def labels_in(folder):
    return pd.read_csv(folder / "labels.csv", dtype={"id": str, "label": str, "confidence": "float32"}, keep_default_na=False)


def assert_same(result, folder):
    pd.testing.assert_frame_equal(result.to_pandas(), labels_in(folder), check_exact=True, check_dtype=False)


def free_address():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


class Sample(NamedTuple):
    features: np.ndarray
    labels: list
    truth: np.ndarray

    def frame(self):
        """Its columns are not in the order of their names."""
        names = [f"gene{7 * column % self.features.shape[1]}" for column in range(self.features.shape[1])]
        ids = [f"row-{row}" for row in range(len(self.labels))]
        return pd.DataFrame(self.features, columns=names).assign(id=ids, label=self.labels)


def sample(site, rows=400, width=24, noise=0.9):
    """Site 0 has no label for dogs, and site 1 none for ants."""
    centres = np.random.default_rng(0).normal(size=(len(CLASSES), width))
    classes = np.arange(rows) % len(CLASSES)
    features = centres[classes] + 0.2 * site + noise * np.random.default_rng(site + 1).normal(size=(rows, width))
    truth = CLASSES[classes]
    labels = [str(name) if row < 20 and name != ["dog", "ant"][site] else None for row, name in enumerate(truth)]
    return Sample(features.astype(np.float32), labels, truth)
