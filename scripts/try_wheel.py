"""Tries the installed package as a new user would: the command's demo, and a session between two Python processes.

It needs nothing else, so it suits a fresh environment on any system.
"""

import multiprocessing
import socket
import subprocess
import sysconfig
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import colabel

NAMES = np.array(["cat", "dog", "fox"])
TRUTH = NAMES[np.arange(300) % 3]


def accuracy(site: colabel.Site, known: list[int], meeting: dict[str, Any]) -> float:
    """Of a site that has labelled only its `known` rows."""
    centres = np.random.default_rng(0).normal(size=(3, 40))
    rows = centres[np.arange(300) % 3] + 0.5 * np.random.default_rng(known).normal(size=(300, 40))
    result = site.run(rows, {row: TRUTH[row] for row in known}, **meeting)
    print(result)
    return float(np.mean(result.labels == TRUTH))


def main() -> None:
    """Each site has to learn one class from the other."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([Path(sysconfig.get_path("scripts"), "colabel"), "demo"], cwd=folder, check=True)
        north, south = colabel.Site(Path(folder, "north")), colabel.Site(Path(folder, "south"))
        north.init("north")
        north.trust(south.init("south"))
        south.trust(north.card())
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other:
            at_south = other.submit(accuracy, south, [1, 2], {"peer": "north", "connect": address})
            at_north = accuracy(north, [0, 1], {"peer": "south", "listen": address})
        if min(at_north, at_south.result()) < 0.9:
            raise SystemExit("the session did not teach each site the other's class")


if __name__ == "__main__":
    main()
