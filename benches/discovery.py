"""How well the unknown rows' clusters match the classes that nobody labelled, beside k-means.

    python benches/discovery.py target/release/colabel amazon.npy ...

Each data set is a matrix, with a file of `id,label` for all its rows under the same name. A random half of its classes get five
labels each. The figures are adjusted Rand indices on the rows of the other half, as means over the seeds.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler, normalize

LABELS_EACH = 5


def grouped(colabel: str, data: Path, given: pd.DataFrame) -> pd.DataFrame:
    """Each row's label, and its cluster if it came out unknown."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        given.to_csv(folder / "given.csv", index=False)
        words = ["--home", folder / "home", "label", data, "--labels", folder / "given.csv", "--out", folder / "out", "--quiet"]
        subprocess.run([colabel, *map(str, words)], check=True)
        labels, clusters = (pd.read_csv(folder / "out" / file, dtype=str) for file in ("labels.csv", "discovered.csv"))
    return labels.merge(clusters, how="left", on="id")


def k_means(rows: NDArray[np.float32], truth: pd.Series, seed: int) -> float:
    """It is told the rows and the count, and gets the best of three scalings, chosen with the true labels."""
    scalings = [rows, normalize(rows), StandardScaler().fit_transform(rows)]
    model = KMeans(truth.nunique(), n_init=10, random_state=seed)
    return float(max(adjusted_rand_score(truth, model.fit_predict(scaled)) for scaled in scalings))


def trial(colabel: str, data: Path, seed: int) -> dict[str, float]:
    table = pd.read_csv(data.with_suffix(".csv"), dtype=str, keep_default_na=False)
    classes = np.random.default_rng(seed).permutation(sorted(set(table.label)))
    is_new = table.label.isin(classes[len(classes) // 2 :])
    labelled = table[~is_new].sample(frac=1, random_state=seed).groupby("label").head(LABELS_EACH).index
    result = grouped(colabel, data, table.assign(label=table.label.where(table.index.isin(labelled))))
    truth, new = table.label[is_new], result[is_new]
    is_unknown = new.cluster.notna()
    return {
        "new classes": truth.nunique(),
        "clusters": result.cluster.nunique(),
        "came out unknown": is_unknown.mean(),
        "index on those": adjusted_rand_score(truth[is_unknown], new.cluster[is_unknown]),
        # A row that was taken for a known class counts as a member of that class.
        "index on all": adjusted_rand_score(truth, ("cluster " + new.cluster).fillna(new.label)),
        "k-means": k_means(np.load(data).astype(np.float32)[is_new], truth, seed),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colabel")
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    arguments = parser.parse_args()
    means = {
        f"{data.parent.name}/{data.stem}": pd.DataFrame([trial(arguments.colabel, data, seed) for seed in arguments.seeds]).mean()
        for data in arguments.data
    }
    print(pd.DataFrame(means).T.round(2).to_string())


if __name__ == "__main__":
    main()
