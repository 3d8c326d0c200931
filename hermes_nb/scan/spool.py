"""Fresh readings on their way to the cache. Those of a very large scan wait on disk."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile

import msgspec

from hermes_nb.store.records import CachedReading

_IN_MEMORY = 32 << 20
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(CachedReading).decode


class Spool:
    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._sizes: list[int] = []
        self.withheld: set[str] = set()
        weakref.finalize(self, self._file.close)

    def add(self, reading: CachedReading) -> None:
        self._sizes.append(self._file.write(_encode(reading)))

    def withhold(self, units: Iterable[str]) -> None:
        """Keep these units' readings from the cache."""
        self.withheld.update(units)

    def __iter__(self) -> Iterator[CachedReading]:
        """Read it to its end before adding more."""
        self._file.seek(0)
        for size in self._sizes:
            reading = _decode(self._file.read(size))
            if reading.unit not in self.withheld:
                yield reading
