"""From NumPy and pandas to colabel and back. It needs numpy, pandas, and `colabel` on the path."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

DIGITS = Path(__file__).parent / "digits"


def save(folder: Path, name: str, table: pd.DataFrame, labelled: range) -> None:
    """Save the features as a matrix, and three labels of each `labelled` digit beside it."""
    np.save(folder / f"{name}.npy", table.drop(columns=["id", "label"]).to_numpy(dtype="float32"))
    keep = table["label"].isin(labelled) & (table.groupby("label").cumcount() < 3)
    table[["id"]].assign(label=table["label"].where(keep)).to_csv(folder / f"{name}.csv", index=False)


def main() -> None:
    a, b = pd.read_csv(DIGITS / "optdigits.csv"), pd.read_csv(DIGITS / "mfeat.csv")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save(folder, "a", a, range(7))
        save(folder, "b", b, range(3, 10))
        command = ["colabel", "simulate", "a.npy", "b.npy", "--labels", "a.csv", "b.csv", "--out", "out", "--json"]
        summary = json.loads(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)
        labels = pd.read_csv(folder / "out/a/labels.csv", dtype={"id": str, "label": str}, keep_default_na=False)
        aligned = np.load(folder / "out/a/aligned.npy")
    print("learned from the peer:", *summary["a"]["learned_from_peer"])
    print("aligned features:", aligned.shape)
    print(f"accuracy: {(labels['label'] == a['label'].astype(str)).mean():.3f}")


if __name__ == "__main__":
    main()
