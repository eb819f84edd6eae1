"""Times the Python package beside the command and scikit-learn, on synthetic rows.

It needs the wheel and scikit-learn, on Linux. COMMAND is the binary that cargo builds.
"""

import argparse
import multiprocessing
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import colabel

CLASSES = 100
WIDTH = 384
LABELS_EACH = 3
#: Rows that are made at a time, so that making them adds little to the peak.
BLOCK = 10_000

Site = tuple[NDArray[np.float32], NDArray[np.int64]]


def site(number: int, rows: int) -> Site:
    """Gaussian classes with the site's own shift, and their labels or -1."""
    centres = np.random.default_rng(0).standard_normal((CLASSES, WIDTH), np.float32)
    random = np.random.default_rng(number + 1)
    centres += 0.3 * random.standard_normal(WIDTH, np.float32)
    classes = np.arange(rows) % CLASSES
    features = random.standard_normal((rows, WIDTH), np.float32)
    for first in range(0, rows, BLOCK):
        features[first : first + BLOCK] += 0.4 * centres[classes[first : first + BLOCK]]
    return features, np.where(np.arange(rows) < LABELS_EACH * CLASSES, classes, -1)


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The best of some runs."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def labelled(sites: list[Site]) -> list[colabel.Result]:
    """Alone or together, as there are one or several."""
    features, labels = zip(*sites, strict=True)
    if len(sites) == 1:
        return [colabel.label(features[0], labels[0], progress=False)]
    return colabel.simulate(features, labels, progress=False)


def in_python(count: int, rows: int, repeats: int) -> tuple[float, float]:
    """The time, and the process's peak memory beyond the input in MB."""
    sites = [site(number, rows) for number in range(count)]
    taken = seconds(lambda: labelled(sites), repeats)
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return taken, (peak - sum(features.nbytes for features, _ in sites)) / 1e6


def by_command(command: Path, count: int, rows: int, repeats: int) -> float:
    """The time, from files that are written beforehand."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(count):
            features, labels = site(number, rows)
            np.save(f"{folder}/{number}.npy", features)
            lines = [f"{row},{label}\n" for row, label in enumerate(labels) if label >= 0]
            Path(folder, f"{number}.csv").write_text("".join(["id,label\n", *lines]))
        words = ["label" if count == 1 else "simulate", *(f"{number}.npy" for number in range(count)), "--labels"]
        words += [*(f"{number}.csv" for number in range(count)), "--home", "home", "--out", "out", "--quiet"]
        return seconds(lambda: subprocess.run([command, *words], cwd=folder, check=True), repeats)


def beside_label_spreading(rows: int) -> None:
    """It sees both sites' rows at once. Its default kernel would need 29 GB, so it uses neighbours."""
    from sklearn.semi_supervised import LabelSpreading

    sites = [site(number, rows) for number in range(2)]
    features, labels = (np.concatenate(parts) for parts in zip(*sites, strict=True))
    theirs = seconds(lambda: LabelSpreading(kernel="knn", n_jobs=-1).fit(features, labels), 2)
    ours = seconds(lambda: labelled(sites), 2)
    print(f"simulate, {rows:,} rows a side: {ours:.2f} s, LabelSpreading {theirs:.2f} s, ratio {theirs / ours:.1f}")


def main() -> None:
    """Each case has a process of its own, for its peak."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=lambda path: Path(path).resolve())
    command = parser.parse_args().command
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        for count, rows in [(1, 1000), (2, 1000), (1, 1_000_000), (2, 500_000), (2, 1_000_000)]:
            repeats = 10 if rows == 1000 else 1
            ours, memory = fresh.submit(in_python, count, rows, repeats).result()
            theirs = fresh.submit(by_command, command, count, rows, repeats).result()
            print(f"{count} x {rows:,} rows: {ours:.3f} s and {memory:.0f} MB", end=", ")
            print(f"the command {theirs:.3f} s, ratio {theirs / ours:.2f}")
    beside_label_spreading(30_000)


if __name__ == "__main__":
    main()
