"""How often `--new-ids` gives an individual that nobody labelled one id at both cameras.

    python benches/new_ids.py target/release/colabel cam1.npy cam2.npy

Each matrix has one picture of each individual, with a file of `id,label` under the same name. Some individuals are labelled at
both cameras and some are taken out of one. The figures are percentages, as means over five seeds.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

#: The shares of the individuals that are labelled, and that pass one camera only.
CASES = [(0.0, 0.0), (0.1, 0.0), (0.3, 0.0), (0.3, 0.3)]


def trial(colabel: str, cameras: list[Path], labelled: float, lone: float, seed: int) -> dict[str, float]:
    tables = [pd.read_csv(camera.with_suffix(".csv"), dtype=str) for camera in cameras]
    everyone = np.random.default_rng(seed).permutation(sorted(set(tables[0].label) & set(tables[1].label)))
    named, missing, strangers = np.split(everyone, [int(share * len(everyone)) for share in (labelled, labelled + lone)])
    with tempfile.TemporaryDirectory() as folder:
        for side, (camera, table) in enumerate(zip(cameras, tables, strict=True)):
            is_seen = ~table.label.isin(missing[side::2])
            np.save(f"{folder}/{side}.npy", np.load(camera)[is_seen])
            tables[side] = table[is_seen]
            table.assign(label=table.label.where(table.label.isin(named)))[is_seen].to_csv(f"{folder}/{side}.csv", index=False)
        files = [f"{folder}/0.npy", f"{folder}/1.npy", "--labels", f"{folder}/0.csv", f"{folder}/1.csv", "--out", f"{folder}/out"]
        subprocess.run([colabel, "simulate", *files, "--identities", "--one-to-one", "--new-ids", "--quiet"], check=True)
        ids = [
            pd.read_csv(f"{folder}/out/{site}/labels.csv", dtype=str).label.set_axis(table.label).drop(named)
            for site, table in zip("ab", tables, strict=True)
        ]
    right = (ids[0][strangers] == ids[1][strangers]).sum()
    return {
        "have one id": 100 * right / len(strangers),
        "shared ids that are right": 100 * right / max(len(set(ids[0]) & set(ids[1])), 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colabel")
    parser.add_argument("cameras", type=Path, nargs=2)
    arguments = parser.parse_args()
    means = {
        f"{labelled:.0%} labelled, {lone:.0%} at one camera": pd.DataFrame(
            [trial(arguments.colabel, arguments.cameras, labelled, lone, seed) for seed in range(5)]
        ).mean()
        for labelled, lone in CASES
    }
    print(pd.DataFrame(means).T.round(1).to_string())


if __name__ == "__main__":
    main()
