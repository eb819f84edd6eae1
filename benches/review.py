"""The time from an answer to the updated queue in `colabel review`, beside that of running `colabel label` again.

    python benches/review.py target/release/colabel

The data is synthetic: Gaussian classes in float32, of which a fifth have no label. Each answer is to the first row of the
queue, and is given a second after the last queue came, while the folder is still being written.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

#: Rows, features and classes.
CASES = [(5_000, 384, 30), (100_000, 384, 100), (1_000_000, 384, 100)]
ANSWERS = 10


def write(folder: Path, rows: int, features: int, classes: int) -> None:
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((classes, features), np.float32)
    matrix = np.lib.format.open_memmap(folder / "rows.npy", "w+", np.float32, (rows, features))
    for block in np.array_split(np.arange(rows), rows // 5000):
        matrix[block] = centres[block % classes] + 2.5 * rng.standard_normal((len(block), features), np.float32)
    matrix.flush()
    lines = [f"{row},class-{row % classes}\n" for row in range(3 * classes) if row % classes < 0.8 * classes]
    (folder / "labels.csv").write_text("id,label\n" + "".join(lines))


def ask(address: str, path: str, body: object = None) -> dict[str, Any]:
    parts = urlsplit(address)
    connection = HTTPConnection(parts.netloc)
    text = None if body is None else json.dumps(body)
    connection.request("GET" if body is None else "POST", parts.path + path, text, {"content-type": "application/json"})
    return dict(json.loads(connection.getresponse().read() or "{}"))


def answer_all(address: str, classes: int) -> tuple[list[float], list[float]]:
    """The times until each answer was acknowledged, and until its queue came."""
    acknowledged, updated = [], []
    content = ask(address, "news")["content"]
    answered = set()
    for _ in range(ANSWERS):
        row = next(row for row in content["queue"] if row not in answered)
        answered.add(row)
        start = time.perf_counter()
        news = ask(address, "answers", [{"row": row, "label": f"class-{row % classes}"}])
        acknowledged.append(time.perf_counter() - start)
        while news["isLearning"] or not news["content"]:
            news = ask(address, f"news?turn={news['turn']}" if news["isLearning"] else "news") or news
        updated.append(time.perf_counter() - start)
        content = news["content"]
        time.sleep(1)
    return acknowledged, updated


def main(colabel: str) -> None:
    for rows, features, classes in CASES:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), rows, features, classes)
            words = [
                f"{folder}/rows.npy",
                "--labels",
                f"{folder}/labels.csv",
                "--home",
                f"{folder}/home",
                "--out",
                f"{folder}/out",
            ]
            start = time.perf_counter()
            subprocess.run([colabel, "label", *words, "--quiet"], check=True)
            again = time.perf_counter() - start
            with subprocess.Popen(
                [colabel, "review", *words, "--no-open", "--quiet"], stdout=subprocess.PIPE, text=True
            ) as server:
                assert server.stdout is not None
                acknowledged, updated = answer_all(server.stdout.readline().strip(), classes)
                server.terminate()
        median = statistics.median(updated)
        print(
            f"{rows} rows: saved in {statistics.median(acknowledged):.3f} s, queue in {median:.2f} s "
            f"(at most {max(updated):.2f}), label in {again:.2f} s, ratio {again / median:.1f}"
        )


if __name__ == "__main__":
    main(sys.argv[1])
