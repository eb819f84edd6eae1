"""Real sessions on loopback, and long work."""

import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from support import ROOT, assert_same, command, free_address, sample

import colabel

NORTH, SOUTH = sample(0).frame(), sample(1).frame()


@pytest.fixture
def sites(tmp_path):
    north, south = colabel.Site(tmp_path / "north"), colabel.Site(tmp_path / "south")
    south_card = south.init("south")
    south.trust(north.init("north"))
    north.trust(south_card)
    return north, south


def python(code):
    return subprocess.Popen([sys.executable, "-c", code], cwd=ROOT / "tests/python", stderr=subprocess.PIPE, text=True)


def dial(site, address):
    return site.run(SOUTH, peer="north", connect=address).labels


def test_two_processes_get_the_labels_of_simulate_and_keep_their_lessons(sites, tmp_path):
    north, south = sites
    address = free_address()
    told = north.inspect(NORTH, peer="south")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other:
        at_south = other.submit(dial, south, address)
        at_north = north.run(NORTH, peer="south", listen=address)
    expected = colabel.simulate([NORTH, SOUTH])
    assert np.array_equal(at_north.labels, expected[0].labels)
    assert np.array_equal(at_south.result(), expected[1].labels)
    assert told["cells"] == at_north.summary["privacy"]

    NORTH.to_parquet(tmp_path / "north.parquet")
    command(tmp_path, "label", "north.parquet", "--home", "north", "--out", "out")
    assert_same(north.label(NORTH), tmp_path / "out")
    assert north.audit() == command(tmp_path, "audit", "--home", "north")
    assert "Disclosed to south" in repr(north.audit(totals=True))
    assert north.forget(NORTH[5:]) == {"datasets": 1, "missing_rows": 5}

    with pytest.raises(colabel.PrivacyError, match="`yes=True`"):
        north.reset_ledger(NORTH)
    assert north.reset_ledger(NORTH, yes=True)["cells"] > 0
    north.revoke("south")
    assert north.peers() == []
    assert "dog" not in north.label(NORTH).labels


def test_a_python_site_meets_a_daemon(sites, tmp_path):
    north, _ = sites
    address = free_address()
    SOUTH.to_parquet(tmp_path / "south.parquet")
    config = f"listen = '{address}'\n[dataset.rows]\ndata = 'south.parquet'\nout = 'served'\npeers = ['north']\n"
    (tmp_path / "south.toml").write_text(config)
    words = [sys.executable, "-m", "colabel", "serve", "--home", "south", "--config", "south.toml"]
    with subprocess.Popen(words, cwd=tmp_path) as daemon:
        try:
            result = north.run(NORTH, peer="south", connect=address)
            north.check("south", address, NORTH)
            with pytest.raises(colabel.PeerError, match="`rounds`"):
                north.check("south", address, NORTH, rounds=5)
        finally:
            daemon.send_signal(signal.SIGINT)
    assert daemon.returncode == 0
    assert np.array_equal(result.labels, colabel.simulate([NORTH, SOUTH])[0].labels)


def test_keys_and_grants(sites):
    north, south = sites
    before = north.peers()[0]
    after = north.trust(south.rotate(), replace=True, allow_identities=True)
    assert (after.name, after.allow_identities, before.allow_identities) == ("south", True, False)
    assert after.key != before.key
    with pytest.raises(colabel.PrivacyError, match="`allow_identities`"):
        south.run(SOUTH, peer="north", connect=free_address(), identities=True)
    with pytest.raises(colabel.InputError, match="`listen`, `connect` or `relay`"):
        north.run(NORTH, peer="south")
    with pytest.raises(ConnectionError, match="gave up on south"):
        north.run(NORTH, peer="south", listen=free_address(), timeout=1)


def test_two_threads_can_meet_as_neither_holds_the_gil(sites):
    north, south = sites
    address = free_address()
    with ThreadPoolExecutor(1) as other:
        at_south = other.submit(dial, south, address)
        assert "dog" in north.run(NORTH, peer="south", listen=address, timeout=20).labels
    assert "ant" in at_south.result()


def test_ctrl_c_ends_a_wait_and_frees_the_home_and_the_port(sites):
    north, south = sites
    address = free_address()
    waiting = python(
        f"""
import colabel, support
run = lambda: colabel.Site({str(north.home)!r}).run(support.sample(0).frame(), peer="south", listen="{address}", timeout=9999)
try:
    run()
    raise SystemExit("nothing interrupted it")
except KeyboardInterrupt:
    assert "dog" in run().labels
"""
    )
    try:
        # The bar shows while it waits, and the address is told again when it starts again.
        next(line for line in waiting.stderr if "Waiting for south" in line)
        waiting.send_signal(signal.SIGINT)
        next(line for line in waiting.stderr if "Listening on" in line)
        assert "ant" in dial(south, address)
        assert waiting.wait(60) == 0
    finally:
        waiting.kill()


def test_ctrl_c_stops_long_computing_without_a_trace_from_rust():
    working = python(
        """
import colabel, support
rows = support.sample(0, rows=100_000, width=128)
colabel.simulate([rows.features] * 26, [rows.labels] * 26)
"""
    )
    try:
        next(line for line in working.stderr if "(00:" in line)
        working.send_signal(signal.SIGINT)
        trace = working.communicate(timeout=120)[1]
    finally:
        working.kill()
    assert working.returncode == -signal.SIGINT
    assert trace.endswith("KeyboardInterrupt\n")
    assert "panic" not in trace


def predict(model):
    return model.predict(SOUTH).labels


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_work_too():
    model = colabel.label(NORTH).model
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(predict, [model]).get(60), predict(model))


def test_sites_meet_at_a_relay(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    sites = [colabel.Site(tmp_path / name) for name in "ab"]
    cards = [site.init(name) for site, name in zip(sites, "ab", strict=True)]
    for site, card in zip(sites, reversed(cards), strict=True):
        site.trust(card)
    features, labels, _ = zip(sample(0), sample(1), strict=True)
    with subprocess.Popen(["colabel", "relay", "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE, text=True) as relay:
        try:
            url = relay.stdout.readline().strip()
            with pytest.raises(colabel.NetworkError) as absent:
                sites[0].check("b", relay=url)
            with ThreadPoolExecutor() as threads:
                runs = [threads.submit(sites[n].run, features[n], labels[n], peer="ba"[n], relay=url) for n in (0, 1)]
        finally:
            relay.terminate()
    assert absent.value.kind == "peer-absent"
    for run, expected in zip(runs, colabel.simulate(features, labels), strict=True):
        assert list(run.result().labels) == list(expected.labels)
