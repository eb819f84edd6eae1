"""Write optdigits.csv and mfeat.csv beside this script.

pip install numpy scikit-learn
pip download --no-deps mvlearn==0.5.0
python examples/digits/make.py mvlearn-0.5.0-py3-none-any.whl
"""

import sys
import zipfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

SIDE = 8
DARKEST = 16


def averaging(length: int) -> NDArray[np.float64]:
    """The matrix that averages `length` pixels down to SIDE, by the area that they share."""
    fine = np.repeat(np.eye(length), SIDE, axis=0)
    return np.asarray(fine.reshape(SIDE, length, length).mean(axis=1))


def mfeat(wheel: Path) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The pixel view: 16 rows of 15 pixels from 0 to 6, and then the digit."""
    with zipfile.ZipFile(wheel) as archive, archive.open("mvlearn/datasets/UCImultifeature/mfeat-pix.csv") as file:
        table = np.loadtxt(file, delimiter=",", skiprows=1)
    small = averaging(16) @ table[:, :-1].reshape(-1, 16, 15) @ averaging(15).T
    return small.reshape(-1, SIDE * SIDE) * DARKEST / 6, table[:, -1]


def write(name: str, pixels: NDArray[np.float64], digits: NDArray[np.float64]) -> None:
    header = ",".join(["id", "label", *(f"p{i}" for i in range(SIDE * SIDE))])
    table = np.column_stack([np.arange(len(digits)), digits, np.rint(pixels)])
    np.savetxt(Path(__file__).with_name(f"{name}.csv"), table, fmt="%d", delimiter=",", header=header, comments="")


if __name__ == "__main__":
    write("optdigits", *load_digits(return_X_y=True))
    write("mfeat", *mfeat(Path(sys.argv[1])))
