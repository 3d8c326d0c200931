"""How a family was laid out when it was last compared, so that a change can be said."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial

import msgspec

from hermes_nb.layout.changes import change_since, places_of
from hermes_nb.model import fold_name
from hermes_nb.queries.comparing import Prepared
from hermes_nb.scan.details import with_details
from hermes_nb.scan.stamps import digest
from hermes_nb.store import Store
from hermes_nb.store.database import LedgerUnusable
from hermes_nb.store.writing import save_layout


class _Seen(msgspec.Struct, array_like=True):
    runs: str  # a digest of all their names
    places: dict[str, tuple[str, str, str]]


def with_layout_change(store: Store, prepared: Prepared) -> Prepared:
    """Adds what new runs have changed since the last such question, and remembers this one."""
    found, placed = prepared.found, prepared.placed
    is_one_layout = len(found.names) == 1 or found.pins
    if not is_one_layout or len({run.project for run in placed}) > 1:
        return prepared
    project = placed[0].project
    key = digest(*map(fold_name, found.names), found.pins, found.runs[0].pins)
    now = _Seen(digest(*sorted(run.name for run in placed)), dict(places_of(placed)))
    try:
        earlier = msgspec.msgpack.decode(store.layout(project, key), type=_Seen)
    except msgspec.DecodeError:
        earlier = None
    if earlier != now:
        # An answer does not wait for a ledger that is busy or read-only.
        with suppress(LedgerUnusable), store.transaction(wait=0) as connection:
            save_layout(connection, project, key, msgspec.msgpack.encode(now))
    if earlier is None or earlier.runs == now.runs:
        return prepared
    details = partial(with_details, store)
    change = change_since(earlier.places, placed, found.runs, found.pins, details)
    return replace(prepared, request=replace(prepared.request, layout_change=change))
