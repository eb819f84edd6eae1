"""Times each of colabel's readers beside the usual Python ones, on the same synthetic files at two sizes.

    pip install numpy scipy pandas pyarrow openpyxl
    python3 benches/readers.py [KIND ...]

colabel's time includes its checks, and ends with one float32 matrix. So does the rivals' for tables, since that
is what their users need next.
"""

import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet
import scipy.io
import scipy.sparse
from numpy.typing import NDArray

FEATURES = 100
GENES = 20_000
GENES_IN_A_CELL = 500
TRIES = 3


def matrix(rows: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal((rows, FEATURES), dtype=np.float32)


def about(rows: int) -> pd.DataFrame:
    labels = [f"class {row % 10}" if row < 50 else None for row in range(rows)]
    return pd.DataFrame({"id": [f"row {row}" for row in range(rows)], "label": labels})


def columns(rows: int) -> pd.DataFrame:
    return about(rows).join(pd.DataFrame(matrix(rows)).add_prefix("f"))


def lists(rows: int) -> pd.DataFrame:
    return about(rows).assign(embedding=list(matrix(rows)))


def counts(rows: int) -> scipy.sparse.csr_matrix:
    random = np.random.default_rng(0)
    genes = np.cumsum(random.integers(1, GENES // GENES_IN_A_CELL + 1, (rows, GENES_IN_A_CELL)), axis=1) - 1
    values = random.geometric(0.5, genes.size)
    return scipy.sparse.csr_matrix((values, genes.ravel(), np.arange(rows + 1) * GENES_IN_A_CELL), (rows, GENES))


def from_frame(frame: pd.DataFrame) -> NDArray[np.float32]:
    if "embedding" in frame:
        return np.stack(frame["embedding"].to_list(), dtype=np.float32)
    return frame.drop(columns=["id", "label"]).to_numpy(np.float32)


def from_arrow(table: pa.Table) -> NDArray[np.float32]:
    if "embedding" in table.column_names:
        return np.asarray(table["embedding"].combine_chunks().flatten(), np.float32).reshape(len(table), -1)
    return np.array(table.columns[2:], np.float32).T


@dataclass(frozen=True)
class Kind:
    name: str
    usual_rows: int
    write: Callable[[int, Path], object]
    rivals: dict[str, Callable[[Path], object]]


CSV: dict[str, Callable[[Path], object]] = {
    "pandas": lambda path: from_frame(pd.read_csv(path, dtype={"label": str})),
    "pyarrow": lambda path: from_arrow(pyarrow.csv.read_csv(path)),
}
JSON: dict[str, Callable[[Path], object]] = {
    "pandas": lambda path: from_frame(pd.read_json(path, lines=True)),
    "pyarrow": lambda path: from_arrow(pyarrow.json.read_json(path)),
}
PARQUET: dict[str, Callable[[Path], object]] = {
    "pandas": lambda path: from_frame(pd.read_parquet(path)),
    "pyarrow": lambda path: from_arrow(pyarrow.parquet.read_table(path)),
}
FAST_GZIP: Any = {"method": "gzip", "compresslevel": 1}
KINDS = [
    Kind("table.csv", 10_000, lambda rows, path: columns(rows).to_csv(path, index=False), CSV),
    Kind("table.csv.gz", 10_000, lambda rows, path: columns(rows).to_csv(path, index=False, compression=FAST_GZIP), CSV),
    Kind("columns.jsonl", 10_000, lambda rows, path: columns(rows).to_json(path, orient="records", lines=True), JSON),
    Kind("lists.jsonl", 10_000, lambda rows, path: lists(rows).to_json(path, orient="records", lines=True), JSON),
    Kind("columns.parquet", 50_000, lambda rows, path: columns(rows).to_parquet(path), PARQUET),
    Kind("lists.parquet", 50_000, lambda rows, path: lists(rows).to_parquet(path), PARQUET),
    Kind(
        "table.xlsx",
        500,
        lambda rows, path: columns(rows).to_excel(path, index=False),
        {"pandas": lambda path: from_frame(pd.read_excel(path))},
    ),
    Kind("matrix.npy", 50_000, lambda rows, path: np.save(path, matrix(rows)), {"numpy": np.load}),
    Kind(
        "counts.npz",
        2_000,
        lambda rows, path: scipy.sparse.save_npz(path, counts(rows)),
        {"scipy": scipy.sparse.load_npz},
    ),
    Kind(
        "counts.mtx",
        2_000,
        lambda rows, path: scipy.io.mmwrite(path, counts(rows)),
        {
            "pandas": lambda path: pd.read_csv(path, sep=" ", skiprows=3, header=None),
            "scipy": lambda path: scipy.io.mmread(path).tocsr(),
        },
    ),
]


def colabel_seconds(path: Path) -> float:
    command = ["cargo", "bench", "--quiet", "--bench", "read", "--", str(path)]
    return float(subprocess.run(command, cwd=Path(__file__).parent, check=True, stdout=subprocess.PIPE).stdout)


def seconds(read: Callable[[Path], object], path: Path) -> float:
    return min(timeit.repeat(lambda: read(path), number=1, repeat=TRIES))


def main() -> None:
    print(f"pandas {pd.__version__}, pyarrow {pa.__version__}, scipy {scipy.__version__}")
    for kind in KINDS:
        if sys.argv[1:] and kind.name not in sys.argv[1:]:
            continue
        for rows in kind.usual_rows, 10 * kind.usual_rows:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, kind.name)
                kind.write(rows, path)
                own = colabel_seconds(path)
                ratios = [f"{name} takes {seconds(read, path) / own:.2f} times" for name, read in kind.rivals.items()]
                size = path.stat().st_size / 1e6
                print(f"{kind.name}, {rows} rows, {size:.1f} MB: {own:.3f} s; {', '.join(ratios)} as long", flush=True)


if __name__ == "__main__":
    main()
