"""GLC on Office-31 with its paper's class split: the score before and after adaptation, and the seconds taken.

    python3 benches/office31.py amazon.npy dslr.npy webcam.npy
    python3 benches/office31.py amazon webcam --one-way --shifts OPDA --both="--backbone resnet50 --tune-blocks 3"

A domain is a folder with a subfolder of pictures for each class, or the NAME.npy and NAME.csv that
`colabel embed --labels-from-folders` makes of one. The figures are means over all pairs of domains. They are H-scores
where the target has unknown classes, and otherwise accuracies. Needs NumPy.
"""

import argparse
import csv
import subprocess
import tempfile
import time
from itertools import permutations
from pathlib import Path

import numpy as np

# The classes that Office-31 shares with Caltech-256. The others follow them in alphabetical order.
COMMON = [
    "back_pack",
    "bike",
    "calculator",
    "headphones",
    "keyboard",
    "laptop_computer",
    "monitor",
    "mouse",
    "mug",
    "projector",
]
OPEN = [*range(10), *range(20, 31)]
# The paper's Table 3: the source's classes, and the target's.
SHIFTS = {
    "OPDA": (list(range(20)), OPEN),
    "OSDA": (list(range(10)), OPEN),
    "PDA": (list(range(31)), list(range(10))),
    "CLDA": (list(range(31)), list(range(31))),
}


def read_labels(path: Path) -> dict[str, str]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return {row["id"]: row["label"] for row in csv.DictReader(file)}


def write_part(domain: Path, numbers: list[int], stem: Path) -> tuple[Path, dict[str, str]]:
    """Saves the rows of the classes with these numbers, and returns the data with each id's label."""
    if domain.is_dir():
        labels = {f"{path.parent.name}/{path.name}": path.parent.name for path in domain.glob("*/*")}
    else:
        labels = read_labels(domain.with_suffix(".csv"))
    order = COMMON + sorted(set(labels.values()) - set(COMMON))
    classes = {order[number] for number in numbers}
    if domain.is_dir():
        stem.mkdir()
        for name in classes:
            (stem / name).symlink_to(domain.resolve() / name)
        return stem, {key: label for key, label in labels.items() if label in classes}
    kept = [label in classes for label in labels.values()]
    np.save(stem, np.load(domain)[kept])
    own = (label for label in labels.values() if label in classes)
    return stem.with_suffix(".npy"), {str(row): label for row, label in enumerate(own)}


def score(path: Path, labels: dict[str, str], taught: set[str]) -> float:
    answers = read_labels(path)
    truth = np.array([label if label in taught else "unknown" for label in labels.values()])
    right = np.array([answers[key] for key in labels]) == truth
    if "unknown" not in truth:
        return 100 * float(right.mean())
    known = np.mean([right[truth == name].mean() for name in set(truth) - {"unknown"}])
    unknown = right[truth == "unknown"].mean()
    return float(200 * known * unknown / max(known + unknown, 1e-9))


def measure(source: Path, target: Path, shift: str, options: argparse.Namespace, work: Path) -> list[float]:
    examples, taught = write_part(source, SHIFTS[shift][0], work / "source")
    rows, truth = write_part(target, SHIFTS[shift][1], work / "target")
    with (work / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "label"), *taught.items()])

    def seconds(flags: str, *words: str | Path) -> float:
        start = time.perf_counter()
        subprocess.run([options.bin, "--quiet", *words, *flags.split()], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    model = work / "model"
    both = options.both.split()
    training = seconds(options.train, "train", examples, "--labels", work / "labels.csv", "--out", model, *both)
    seconds(options.predict, "predict", rows, "--model", model, "--out", work / "before")
    adapting = seconds(options.adapt, "adapt", rows, "--model", model, "--out", work / "after", *both)
    scores = [score(work / out / "labels.csv", truth, set(taught.values())) for out in ("before", "after")]
    return [*scores, training, adapting]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("domains", nargs="+", type=Path)
    parser.add_argument("--bin", default="target/release/colabel")
    parser.add_argument("--shifts", nargs="+", choices=SHIFTS, default=list(SHIFTS))
    parser.add_argument("--one-way", action="store_true", help="only from the first domain to the second")
    for command in ("train", "predict", "adapt"):
        parser.add_argument(f"--{command}", default="", metavar="FLAGS", help=f"more flags for `{command}`")
    parser.add_argument("--both", default="", metavar="FLAGS", help="more flags for `train` and `adapt`")
    options = parser.parse_args()
    pairs = list(permutations(options.domains, 2))[: 1 if options.one_way else None]
    for shift in options.shifts:
        results = []
        for source, target in pairs:
            with tempfile.TemporaryDirectory() as work:
                results.append(measure(source, target, shift, options, Path(work)))
        line = "{:5} before {:.1f}, after {:.1f}; train {:.1f} s, adapt {:.1f} s"
        print(line.format(shift, *np.mean(results, 0)), flush=True)


if __name__ == "__main__":
    main()
