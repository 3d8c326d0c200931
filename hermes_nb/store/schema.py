"""The format of the ledger. A released migration is never edited: a change is a new one."""

from __future__ import annotations

from hermes_nb.store.corpora import SCHEMA as _CORPORA

APPLICATION_ID = int.from_bytes(b"HRMS")

# A run's id is its project's id in the high bits and its place by name in the low ones. So the
# same files give the same ids, and a project's rows are one range of the table.
RUN_ID_BITS = 32

_RUNS = """
CREATE TABLE projects (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    root TEXT NOT NULL UNIQUE,
    workspace TEXT NOT NULL,
    shallow INTEGER NOT NULL,
    status TEXT NOT NULL,
    note TEXT NOT NULL,
    runs INTEGER NOT NULL,
    families INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    folder_id TEXT NOT NULL,
    context TEXT NOT NULL,
    signature TEXT NOT NULL
);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    family TEXT NOT NULL,
    family_key TEXT NOT NULL,
    arm TEXT,
    seed TEXT,
    status TEXT NOT NULL,
    started TEXT,
    adapter TEXT NOT NULL,
    source_path TEXT NOT NULL,
    notes TEXT,
    corpus_id INTEGER,
    config_json TEXT NOT NULL,
    metrics_json TEXT NOT NULL,
    record BLOB NOT NULL,
    UNIQUE (project, name)
);
CREATE INDEX runs_by_family ON runs (project, family_key);
CREATE VIEW run_metrics AS
SELECT runs.id AS run_id,
    json_extract(entry.value, '$[0]') AS metric,
    json_extract(entry.value, '$[1]') AS value,
    json_extract(entry.value, '$[2]') AS step,
    json_extract(entry.value, '$[3]') AS split,
    json_extract(entry.value, '$[4]') AS condition,
    json_extract(entry.value, '$[5]') AS n,
    json_extract(entry.value, '$[6]') AS stderr
FROM runs, json_each(runs.metrics_json) AS entry;
CREATE TABLE families (
    project TEXT NOT NULL,
    family_key TEXT NOT NULL,
    family TEXT NOT NULL,
    summary BLOB NOT NULL,
    PRIMARY KEY (project, family_key)
);
CREATE TABLE remarks (
    project TEXT NOT NULL,
    path TEXT NOT NULL,
    reason TEXT NOT NULL,
    is_problem INTEGER NOT NULL
);
CREATE INDEX remarks_by_project ON remarks (project);
CREATE TABLE cached_readings (
    project TEXT NOT NULL,
    unit TEXT NOT NULL,
    stamp TEXT NOT NULL,
    files BLOB NOT NULL,
    reading BLOB NOT NULL,
    PRIMARY KEY (project, unit)
);
CREATE TABLE cached_watches (
    project TEXT NOT NULL,
    family_key TEXT NOT NULL,
    watch BLOB NOT NULL,
    PRIMARY KEY (project, family_key)
);
"""

# The file's `user_version` is the number of these that it has had.
MIGRATIONS: tuple[str, ...] = (_RUNS + _CORPORA,)
