"""What a relay costs a session, and what many sessions cost a relay. It needs Linux and openssl, and stays on loopback.

python benches/relay.py target/release/colabel
"""

import asyncio
import os
import resource
import socket
import statistics
import sys
import tempfile
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from pathlib import Path
from typing import Any

import numpy as np

COLABEL = str(Path(sys.argv[1]).absolute())
PAIRS = 200
STRANGERS = 2000


async def start(*words: object) -> Process:
    return await asyncio.create_subprocess_exec(COLABEL, *map(str, words), "--quiet", stdout=PIPE)


async def finish(process: Process) -> str:
    output, _ = await process.communicate()
    assert process.returncode == 0
    return output.decode()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def write_data(name: str, rows: int, features: int) -> None:
    centres = np.random.default_rng(0).standard_normal((15, features), np.float32)
    for seed, side in enumerate("ab", 1):
        noise = np.random.default_rng(seed).standard_normal((rows, features), np.float32)
        np.save(f"{name}-{side}.npy", centres[np.arange(rows) % 15] + noise)
        Path(f"{name}-{side}.csv").write_text("id,label\n" + "".join(f"{row},class-{row % 15}\n" for row in range(45)))


async def make_pair(pair: int) -> None:
    cards = [await finish(await start("init", "--name", side, "--home", f"{pair}{side}")) for side in "ab"]
    for side, card in zip("ba", cards, strict=True):
        await finish(await start("trust", card, "--home", f"{pair}{side}"))


async def run(pair: int, side: str, data: str, *route: object) -> Process:
    files = [f"{data}-{side}.npy", "--labels", f"{data}-{side}.csv", "--home", f"{pair}{side}", "--out", f"{pair}{side}-out"]
    return await start("run", *files, "--peer", "b" if side == "a" else "a", *route)


class Delayed(asyncio.DatagramProtocol):
    """Passes datagrams between a target and whoever else last sent one, each after a delay."""

    def __init__(self, target: int, delay: float) -> None:
        self.target = self.caller = ("127.0.0.1", target)
        self.delay = delay

    def connection_made(self, transport: Any) -> None:  # noqa: ANN401
        self.transport = transport
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)

    def datagram_received(self, data: bytes, sender: tuple[str, int]) -> None:
        if sender != self.target:
            self.caller = sender
        receiver = self.caller if sender == self.target else self.target
        asyncio.get_running_loop().call_later(self.delay, self.transport.sendto, data, receiver)


async def delay_stream(target: int, delay: float) -> int:
    """A port that leads to `target` with this delay each way, and with a round trip for TCP's own handshake."""

    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def deliver(data: bytes) -> None:
            if not writer.is_closing():
                writer.write(data)

        loop = asyncio.get_running_loop()
        while data := await reader.read(1 << 16):
            loop.call_later(delay, deliver, data)
        loop.call_later(delay, writer.close)

    async def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await asyncio.sleep(2 * delay)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)

    server = await asyncio.start_server(attend, "127.0.0.1", 0)
    return int(server.sockets[0].getsockname()[1])


async def session_time(routes: list[list[str]]) -> float:
    times = []
    for _ in range(5):
        began = time.perf_counter()
        for site in [await run(0, side, "office", *route) for side, route in zip("ab", routes, strict=True)]:
            await finish(site)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


async def latency(port: int) -> None:
    listening = free_port()
    front, _ = await asyncio.get_running_loop().create_datagram_endpoint(lambda: Delayed(listening, 0.1), ("127.0.0.1", 0))
    dialled = front.get_extra_info("sockname")[1]
    direct = await session_time([["--listen", f"127.0.0.1:{listening}"], ["--connect", f"127.0.0.1:{dialled}"]])
    print(f"Directly, with a round trip of 200 ms: {direct:.1f} s")
    for delay in (0.05, 0.1):
        relayed = await session_time([["--relay", f"wss://127.0.0.1:{await delay_stream(port, delay)}"]] * 2)
        print(f"Through the relay, with {4000 * delay:.0f} ms between the sites: {relayed:.1f} s, or {relayed - direct:+.1f} s")


def megabytes(process: Process) -> str:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return " and at most ".join(f"{int(status[name].split()[0]) / 1000:.0f} MB" for name in ("VmRSS", "VmHWM"))


async def knock(port: int) -> None:
    """Holds a connection without proving a key, and comes again when it is dropped."""
    while True:
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            try:
                await reader.read()
            finally:
                writer.close()
        except OSError:
            pass
        await asyncio.sleep(5)


async def crowd(relay: Process, port: int) -> None:
    pairs = range(1, PAIRS + 1)
    for pair in pairs:
        await make_pair(pair)
    route = ["--relay", f"wss://127.0.0.1:{port}"]
    print(f"The relay alone has {megabytes(relay)}")
    for strangers in (0, 0, STRANGERS, STRANGERS):
        knocking = [asyncio.create_task(knock(port)) for _ in range(strangers)]
        began = time.perf_counter()
        # Every pair's first site is waiting before any second one comes.
        for site in [await run(pair, side, "small", *route) for side in "ab" for pair in pairs]:
            await finish(site)
        print(f"{PAIRS} pairs and {strangers} strangers: {time.perf_counter() - began:.0f} s; the relay has {megabytes(relay)}")
        for task in knocking:
            task.cancel()


async def main() -> None:
    write_data("office", 1000, 2048)
    write_data("small", 150, 256)
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=relay -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    await (await asyncio.create_subprocess_exec("openssl", *request.split(), stderr=DEVNULL)).wait()
    port = free_port()
    relay = await start("relay", "--listen", f"127.0.0.1:{port}", "--cert", "cert.pem", "--key", "key.pem")
    try:
        await make_pair(0)
        await latency(port)
        await crowd(relay, port)
    finally:
        relay.terminate()
        await relay.wait()


if __name__ == "__main__":
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    os.environ.update(SSL_CERT_FILE="cert.pem", NO_PROXY="127.0.0.1")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        asyncio.run(main())
