"""Draws each row of a table of digits as a PNG file named by its id: python pictures.py TABLE FOLDER."""

import csv
import struct
import sys
import zlib
from pathlib import Path

SIDE = 8
ZOOM = 16


def chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(ink: list[float]) -> bytes:
    """`ink` runs from 0 to 16, line by line."""
    greys = [255 - round(255 * value / 16) for value in ink]
    size = SIDE * ZOOM
    lines = b"".join(bytes([0, *(greys[y // ZOOM * SIDE + x // ZOOM] for x in range(size))]) for y in range(size))
    header = struct.pack(">IIBBBBB", size, size, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(lines)) + chunk(b"IEND", b"")


if __name__ == "__main__":
    table, folder = map(Path, sys.argv[1:])
    folder.mkdir(exist_ok=True)
    for id_, _, *pixels in list(csv.reader(table.read_text().splitlines()))[1:]:
        (folder / id_).write_bytes(png([float(value) for value in pixels]))
