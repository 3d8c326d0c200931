"""The format of the ledger. A released migration is never edited: a change is a new one.

The plain tables hold numbers, text and JSON, and are promised to those who query the file. The
`cached_` tables are ours, in whatever form a release likes. They also hold the last good reading
of a file that is broken now, so a release that changes their form carries their rows over.
"""

from __future__ import annotations

APPLICATION_ID = int.from_bytes(b"HRMS")

# A run's id is its project's id in the high bits and its place by name in the low ones. So the
# same files give the same ids, and a project's rows are one range of the table.
RUN_ID_BITS = 32

_FORMAT_1 = """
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
    folder_id TEXT NOT NULL
);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    family TEXT NOT NULL,
    family_key TEXT NOT NULL,
    arm TEXT,
    seed TEXT,
    fold TEXT,
    status TEXT NOT NULL,
    started TEXT,
    adapter TEXT NOT NULL,
    source_path TEXT NOT NULL,
    notes TEXT,
    stale TEXT,
    corpus_id INTEGER,
    config_json TEXT NOT NULL,
    metrics_json TEXT NOT NULL,
    UNIQUE (project, name)
);
CREATE INDEX runs_by_family ON runs (project, family_key);
CREATE VIEW run_metrics AS
SELECT runs.id AS run_id,
    json_extract(entry.value, '$.name') AS metric,
    json_extract(entry.value, '$.value') AS value,
    json_extract(entry.value, '$.step') AS step,
    json_extract(entry.value, '$.split') AS split,
    json_extract(entry.value, '$.condition') AS condition,
    json_extract(entry.value, '$.n') AS n,
    json_extract(entry.value, '$.stderr') AS stderr,
    json_extract(entry.value, '$.sd') AS sd,
    json_extract(entry.value, '$.min') AS min,
    json_extract(entry.value, '$.max') AS max,
    json_extract(entry.value, '$.points') AS points,
    ifnull(json_extract(entry.value, '$.basis'), 'stated') AS basis,
    ifnull(json_extract(entry.value, '$.source'), runs.source_path) AS source_path
FROM runs, json_each(runs.metrics_json) AS entry;
CREATE TABLE families (
    project TEXT NOT NULL,
    family_key TEXT NOT NULL,
    summary_json TEXT NOT NULL,
    PRIMARY KEY (project, family_key)
);
CREATE TABLE remarks (
    project TEXT NOT NULL,
    path TEXT NOT NULL,
    reason TEXT NOT NULL,
    is_problem INTEGER NOT NULL
);
CREATE INDEX remarks_by_project ON remarks (project, is_problem);
CREATE TABLE corpora (
    id INTEGER PRIMARY KEY,
    project TEXT,
    name TEXT NOT NULL,
    source TEXT,
    config TEXT,
    tokenizer TEXT,
    vocab_size INTEGER,
    seq_len INTEGER,
    fingerprint TEXT,
    fingerprint_kind TEXT,
    measured_at TEXT,
    source_path TEXT,
    notes TEXT,
    measurement_json TEXT
);
CREATE TABLE corpus_splits (
    corpus_id INTEGER NOT NULL,
    split TEXT NOT NULL,
    n_tokens INTEGER,
    n_records INTEGER,
    n_bytes INTEGER,
    fingerprint TEXT,
    PRIMARY KEY (corpus_id, split)
);
CREATE TABLE cached_scans (
    project TEXT PRIMARY KEY,
    context TEXT NOT NULL,
    signature TEXT NOT NULL
);
CREATE TABLE cached_runs (
    id INTEGER PRIMARY KEY,
    record BLOB NOT NULL
);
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

# The step to it also masks what format 1 stored: see `scrubbing`.
_FORMAT_2 = """
ALTER TABLE projects ADD COLUMN former_names TEXT NOT NULL DEFAULT '';
"""

_FORMAT_3 = """
CREATE TABLE cached_layouts (
    project TEXT NOT NULL,
    question TEXT NOT NULL,
    layout BLOB NOT NULL,
    PRIMARY KEY (project, question)
);
"""

_FORMAT_4 = """
ALTER TABLE projects ADD COLUMN history_from TEXT;
CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    noticed TEXT NOT NULL,
    family TEXT NOT NULL,
    change TEXT NOT NULL,
    name TEXT,
    before TEXT,
    after TEXT
);
CREATE INDEX changes_by_project ON changes (project);
CREATE TABLE cached_verdicts (
    project TEXT NOT NULL,
    family_key TEXT NOT NULL,
    standing BLOB NOT NULL,
    PRIMARY KEY (project, family_key)
);
UPDATE cached_scans SET context = 'format 3', signature = '';
"""

# The file's `user_version` is the number of these that it has had.
MIGRATIONS: tuple[str, ...] = (_FORMAT_1, _FORMAT_2, _FORMAT_3, _FORMAT_4)
