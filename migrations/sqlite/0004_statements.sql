-- Days are counted from 1970-01-01.

CREATE TABLE statement_imports (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    provider   TEXT NOT NULL,
    state      TEXT NOT NULL, -- loading, shown or removed
    digest     INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    summary    TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX statement_imports_shown ON statement_imports (provider, digest) WHERE state = 'shown';

-- An import's rows, packed into blocks: appending those holds the writer for far less time than
-- indexing each row would.
CREATE TABLE statement_rows (
    import_id INTEGER NOT NULL REFERENCES statement_imports,
    position  INTEGER NOT NULL,
    data      BLOB NOT NULL,
    PRIMARY KEY (import_id, position)
) STRICT;

-- One row for each provider, whose version fences its matches.
CREATE TABLE statement_standings (
    provider TEXT PRIMARY KEY,
    version  INTEGER NOT NULL,
    stale    INTEGER NOT NULL,
    result   TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- What a match found, by line of the bridge, day and currency.
CREATE TABLE statement_groups (
    id             INTEGER PRIMARY KEY,
    provider       TEXT NOT NULL,
    run            INTEGER NOT NULL, -- 0 once it is being deleted
    shown          INTEGER NOT NULL,
    changed_at     INTEGER NOT NULL,
    line           TEXT NOT NULL,
    our_day        INTEGER NOT NULL,
    their_day      INTEGER NOT NULL,
    our_currency   TEXT NOT NULL,
    their_currency TEXT NOT NULL,
    items          INTEGER NOT NULL,
    ours           INTEGER NOT NULL,
    theirs         INTEGER NOT NULL,
    digest         INTEGER NOT NULL
) STRICT;

-- A group's items, packed into blocks. A finding has a block to itself.
CREATE TABLE statement_items (
    group_id INTEGER NOT NULL REFERENCES statement_groups,
    position INTEGER NOT NULL,
    finding  TEXT,
    order_id TEXT,
    ours     INTEGER NOT NULL,
    theirs   INTEGER NOT NULL,
    data     BLOB NOT NULL,
    PRIMARY KEY (group_id, position)
) STRICT;
CREATE INDEX statement_items_by_finding ON statement_items (finding) WHERE finding IS NOT NULL;
CREATE INDEX statement_items_by_order ON statement_items (order_id) WHERE order_id IS NOT NULL;

CREATE TABLE statement_notes (
    provider TEXT NOT NULL,
    finding  TEXT NOT NULL,
    note     TEXT NOT NULL,
    noted_by TEXT NOT NULL,
    at       INTEGER NOT NULL,
    PRIMARY KEY (provider, finding)
) STRICT, WITHOUT ROWID;

-- Orders that a finding has raised, or unless certain, may have.
CREATE TABLE statement_flags (
    provider TEXT NOT NULL,
    order_id TEXT NOT NULL,
    certain  INTEGER NOT NULL,
    PRIMARY KEY (provider, order_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE counted_days (
    day        INTEGER PRIMARY KEY,
    zone       TEXT NOT NULL,
    counted_at INTEGER NOT NULL
) STRICT;

CREATE TABLE daily_totals (
    day      INTEGER NOT NULL,
    provider TEXT NOT NULL,
    currency TEXT NOT NULL,
    orders   INTEGER NOT NULL,
    ordered  INTEGER NOT NULL,
    captures INTEGER NOT NULL,
    captured INTEGER NOT NULL,
    refunds  INTEGER NOT NULL,
    refunded INTEGER NOT NULL,
    repairs  INTEGER NOT NULL,
    PRIMARY KEY (day, provider, currency)
) STRICT, WITHOUT ROWID;
