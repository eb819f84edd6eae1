"""The time of each command and its Python call, on a small and a large table, beside that of pandas reading the same file.

    python benches/commands.py target/release/colabel

The data is synthetic: 40 uneven classes in Parquet, with ids of text, a column of remarks and 96 features.
"""

import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, redirect_stderr
from pathlib import Path

import numpy as np
import pandas as pd

import colabel

COLABEL = str(Path(sys.argv[1]).absolute())
ADDRESS = "127.0.0.1:17470"


def table(site: int, rows: int) -> pd.DataFrame:
    centres = np.random.default_rng(0).standard_normal((40, 96), np.float32)
    rng = np.random.default_rng(site + 1)
    classes = (40 * rng.random(rows) ** 1.5).astype(int)
    frame = pd.DataFrame(centres[classes] + 1.5 * rng.standard_normal((rows, 96), np.float32)).add_prefix("f")
    is_labelled = (pd.Series(classes).groupby(classes).cumcount() < 3) & (classes % 4 != site) & (classes < 32)
    ids = [f"site{site}-{row}" for row in range(rows)]
    return frame.assign(id=ids, label=pd.Series(classes).map("class {}".format).where(is_labelled), remark=ids).copy()


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def command(words: str, home: str = "a") -> None:
    subprocess.run([COLABEL, *words.split(), "--home", home, "--quiet"], check=True, stdout=subprocess.DEVNULL)


def together(*works: Callable[[], object]) -> None:
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda work: work(), works))


def start_review() -> None:
    words = [COLABEL, "review", "a.parquet", "--home", "a", "--out", "live", "--no-open", "--quiet"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as server:
        assert server.stdout is not None
        server.stdout.readline()
        server.terminate()


def measure(rows: int) -> pd.DataFrame:
    north, south = table(0, rows), table(1, rows)
    north.to_parquet("a.parquet")
    south.to_parquet("b.parquet")
    a, b, here, there = (colabel.Site(home) for home in ("a", "b", "here", "there"))
    for one, other in ((a, b), (here, there)):
        cards = one.init("a"), other.init("b")
        one.trust(cards[1])
        other.trust(cards[0])
    model = colabel.label(north).model
    model.save("model")
    works: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "inspect": (lambda: command("inspect a.parquet"), lambda: here.inspect(north)),
        "simulate": (lambda: command("simulate a.parquet b.parquet --out both"), lambda: colabel.simulate([north, south])),
        "run, both sites": (
            lambda: together(
                lambda: command(f"run a.parquet --peer b --listen {ADDRESS} --out out-a"),
                lambda: command(f"run b.parquet --peer a --connect {ADDRESS} --out out-b", "b"),
            ),
            lambda: together(
                lambda: here.run(north, peer="b", listen=ADDRESS), lambda: there.run(south, peer="a", connect=ADDRESS)
            ),
        ),
        "label": (lambda: command("label a.parquet --out again"), lambda: here.label(north)),
        "review, started and stopped": (start_review, lambda: here.review(north, out="page", open_browser=False).close()),
        "predict": (lambda: command("predict b.parquet --model model --out new"), lambda: model.predict(south)),
        "audit": (lambda: command("audit"), here.audit),
        "forget": (lambda: command("forget a.parquet"), lambda: here.forget(north)),
        "reset-ledger": (lambda: command("reset-ledger a.parquet --yes"), lambda: here.reset_ledger(north, yes=True)),
    }
    times = {name: [seconds(work) for work in both] for name, both in works.items()}
    times["pandas reads the file"] = [np.nan, seconds(lambda: pd.read_parquet("a.parquet"))]
    return pd.DataFrame(times, index=[f"command, {rows} rows", "Python"]).T


if __name__ == "__main__":
    columns = []
    for count in (2_000, 500_000):
        # The calls draw their progress bars as they would for a user, but not between the results.
        with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stderr(io.StringIO()):
            columns.append(measure(count))
    print(pd.concat(columns, axis=1).round(2).to_string())
