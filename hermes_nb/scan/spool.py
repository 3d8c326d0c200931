"""Fresh readings on their way to the cache. Those of a very large scan wait on disk."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from tempfile import TemporaryFile
from typing import IO

import msgspec

from hermes_nb.store.records import CachedReading

_IN_MEMORY = 16 << 20
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[CachedReading]).decode


class Spool:
    def __init__(self) -> None:
        self._held: list[CachedReading] = []
        self._held_bytes = 0
        self._sizes: list[int] = []  # of the batches on disk
        self.withheld: set[str] = set()

    @cached_property
    def _file(self) -> IO[bytes]:
        file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def add(self, reading: CachedReading) -> None:
        self._held.append(reading)
        self._held_bytes += len(reading.reading)
        if self._held_bytes > _IN_MEMORY:
            self._sizes.append(self._file.write(_encode(self._held)))
            self._held, self._held_bytes = [], 0

    def withhold(self, units: Iterable[str]) -> None:
        """Keep these units' readings from the cache."""
        self.withheld.update(units)

    def __iter__(self) -> Iterator[CachedReading]:
        """Read it to its end before adding more."""
        if self._sizes:
            self._file.seek(0)
        spilled = chain.from_iterable(_decode(self._file.read(size)) for size in self._sizes)
        return (each for each in chain(spilled, self._held) if each.unit not in self.withheld)
