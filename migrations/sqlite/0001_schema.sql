-- Times are Unix milliseconds. Amounts are ISO 4217 minor units.

-- What every process shares: the installation's id, the last sweep, the published setup.
CREATE TABLE shared_values (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- An order's requests, outbox and history live in its row, so that a save writes one row.
CREATE TABLE orders (
    id               TEXT NOT NULL PRIMARY KEY,
    version          INTEGER NOT NULL,
    user_id          TEXT NOT NULL,
    reference        TEXT,
    reference_freed  INTEGER NOT NULL DEFAULT 0,
    adopted_id       TEXT,
    currency         TEXT NOT NULL,
    amount           INTEGER NOT NULL,
    payment_provider TEXT NOT NULL,
    stock_provider   TEXT NOT NULL,
    status           TEXT NOT NULL,
    reason           TEXT,
    created_at       INTEGER NOT NULL,
    updated_at       INTEGER NOT NULL,
    due_at           INTEGER, -- null once nothing more will happen by itself
    undelivered      INTEGER NOT NULL DEFAULT 0,
    repaired         INTEGER NOT NULL DEFAULT 0,
    spec             TEXT NOT NULL, -- JSON
    pending          TEXT NOT NULL DEFAULT '', -- JSON, for the view pending_requests
    progress         BLOB NOT NULL, -- CBOR
    history          BLOB NOT NULL -- CBOR
) STRICT;
CREATE INDEX orders_by_creation ON orders (created_at, id);
CREATE INDEX orders_by_user ON orders (user_id, created_at);
CREATE INDEX orders_due ON orders (due_at, created_at) WHERE due_at IS NOT NULL;
-- An order that is due within ten minutes of its creation is left out, so a healthy one enters with its last save.
CREATE INDEX orders_by_kind ON orders (status, payment_provider, stock_provider, currency, created_at, id)
    WHERE due_at IS NULL OR due_at - created_at > 600000;
CREATE INDEX orders_undelivered ON orders (created_at, id) WHERE undelivered;
CREATE INDEX orders_repaired ON orders (created_at, id, currency, payment_provider, stock_provider) WHERE repaired;
CREATE INDEX orders_by_reference ON orders (reference) WHERE reference IS NOT NULL;
CREATE UNIQUE INDEX orders_live_reference ON orders (reference) WHERE reference IS NOT NULL AND NOT reference_freed;
CREATE UNIQUE INDEX orders_adopted ON orders (payment_provider, adopted_id) WHERE adopted_id IS NOT NULL;

-- Leads from a request id or a transaction id to its order, by a 64-bit hash of it.
CREATE TABLE order_keys (
    hash     INTEGER NOT NULL,
    order_id TEXT NOT NULL,
    PRIMARY KEY (hash, order_id)
) STRICT, WITHOUT ROWID;

-- Orders that wait for a breaker to close or a pause to end.
CREATE TABLE parked_orders (
    order_id    TEXT NOT NULL,
    destination TEXT NOT NULL,
    op          TEXT NOT NULL,
    failures    INTEGER NOT NULL,
    free_at     INTEGER NOT NULL, -- when it was parked, or when a claim on it ends
    PRIMARY KEY (order_id, destination, op)
) STRICT, WITHOUT ROWID;
CREATE INDEX parked_orders_by_route ON parked_orders (destination, op, failures, free_at);

CREATE TABLE stuck_orders (
    order_id     TEXT PRIMARY KEY,
    cause        TEXT NOT NULL,
    needs_person INTEGER NOT NULL,
    provider     TEXT NOT NULL,
    step         TEXT NOT NULL,
    exposure     TEXT NOT NULL,
    currency     TEXT NOT NULL,
    status       TEXT NOT NULL,
    since        INTEGER NOT NULL,
    deadline     INTEGER NOT NULL,
    created_at   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX stuck_orders_by_deadline ON stuck_orders (deadline, order_id, needs_person, cause, provider, step, exposure, currency, status, since, created_at);
CREATE INDEX stuck_orders_by_cause_and_deadline ON stuck_orders (cause, deadline, order_id);
CREATE INDEX stuck_orders_by_creation ON stuck_orders (created_at, deadline, needs_person, cause, provider, step, exposure, currency, status, since);
CREATE INDEX stuck_orders_by_cause ON stuck_orders (cause, provider, step, since);

-- Counters. A sum over the shards gives the count; SQLite uses shard 0 alone.
CREATE TABLE stuck_counts (
    cause        TEXT NOT NULL,
    needs_person INTEGER NOT NULL,
    provider     TEXT NOT NULL,
    step         TEXT NOT NULL,
    exposure     TEXT NOT NULL,
    currency     TEXT NOT NULL,
    status       TEXT NOT NULL,
    shard        INTEGER NOT NULL,
    orders       INTEGER NOT NULL,
    amount       INTEGER NOT NULL,
    PRIMARY KEY (cause, needs_person, provider, step, exposure, currency, status, shard)
) STRICT, WITHOUT ROWID;

CREATE TABLE activity (
    slot      INTEGER NOT NULL, -- when the orders reached the milestone
    created   INTEGER NOT NULL, -- the slot in which they were created
    milestone TEXT NOT NULL,
    provider  TEXT NOT NULL,
    currency  TEXT NOT NULL,
    shard     INTEGER NOT NULL,
    orders    INTEGER NOT NULL,
    amount    INTEGER NOT NULL,
    PRIMARY KEY (slot, milestone, provider, currency, created, shard)
) STRICT, WITHOUT ROWID;
CREATE INDEX activity_by_creation ON activity (milestone, created, orders);

-- Our ledger: each capture, refund and return, written by the save that proved it.
CREATE TABLE movements (
    at             INTEGER NOT NULL,
    order_id       TEXT NOT NULL,
    number         INTEGER NOT NULL, -- rises within the order
    kind           TEXT NOT NULL,
    provider       TEXT NOT NULL,
    request_id     TEXT NOT NULL,
    transaction_id TEXT NOT NULL,
    currency       TEXT NOT NULL,
    amount         INTEGER NOT NULL,
    PRIMARY KEY (at, order_id, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE audit (
    id     INTEGER PRIMARY KEY,
    at     INTEGER NOT NULL,
    actor  TEXT NOT NULL,
    role   TEXT NOT NULL,
    via    TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    effect TEXT NOT NULL,
    note   TEXT NOT NULL,
    denial TEXT NOT NULL
) STRICT;
CREATE INDEX audit_by_target ON audit (target, id);
CREATE INDEX audit_by_actor ON audit (actor, id);
CREATE INDEX audit_denied ON audit (id) WHERE denial <> '';

CREATE TABLE runs (
    id          INTEGER PRIMARY KEY,
    started_at  INTEGER NOT NULL,
    finished_at INTEGER NOT NULL,
    result      TEXT NOT NULL
) STRICT;

CREATE TABLE pauses (
    provider  TEXT PRIMARY KEY,
    paused_by TEXT NOT NULL,
    note      TEXT NOT NULL,
    at        INTEGER NOT NULL,
    until     INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- For operators: every call that is recorded and has no definite answer.
CREATE VIEW pending_requests AS
SELECT o.id AS order_id,
       c.value ->> 'id' AS request_id,
       iif(c.value ->> 'line' = 0, o.payment_provider, o.stock_provider) AS provider,
       c.value ->> 'line' AS line,
       c.value ->> 'op' AS operation,
       c.value ->> 'tx' AS transaction_id,
       c.value ->> 'sends' AS sends,
       strftime('%Y-%m-%dT%H:%M:%fZ', (c.value ->> 'since') / 1000.0, 'unixepoch') AS pending_since
FROM orders o, json_each(nullif(o.pending, '')) c
WHERE o.due_at IS NOT NULL;

-- A user has a password, or else the issuer and subject of a single sign-on provider.
CREATE TABLE users (
    name          TEXT PRIMARY KEY,
    role          TEXT NOT NULL,
    disabled      INTEGER NOT NULL,
    password_hash TEXT NOT NULL,
    issuer        TEXT NOT NULL,
    subject       TEXT NOT NULL,
    created_at    INTEGER NOT NULL,
    signed_in_at  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX users_by_subject ON users (issuer, subject) WHERE issuer <> '';

-- Sessions, one-time links and remembered browsers, each under the hash of its secret.
CREATE TABLE passes (
    hash       TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    user_name  TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    address    TEXT NOT NULL,
    agent      TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX passes_by_user ON passes (user_name, kind, created_at);

CREATE TABLE tokens (
    name       TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    role       TEXT NOT NULL,
    ending     TEXT NOT NULL,
    created_by TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    suspended  INTEGER NOT NULL DEFAULT 0 -- by a restore, until someone enables it
) STRICT, WITHOUT ROWID;

-- Password guesses, counted until a window ends.
CREATE TABLE guesses (
    hash       TEXT PRIMARY KEY,
    guesses    INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE bulk_jobs (
    id         TEXT PRIMARY KEY,
    state      TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    due_at     INTEGER, -- when a runner may claim it; null while there is nothing to run
    job        TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX bulk_jobs_by_creation ON bulk_jobs (created_at, id);
CREATE INDEX bulk_jobs_due ON bulk_jobs (due_at) WHERE due_at IS NOT NULL;

-- The orders of a job's preview, each with the effect that was shown and what came of it.
CREATE TABLE bulk_items (
    job_id   TEXT NOT NULL,
    number   INTEGER NOT NULL,
    order_id TEXT NOT NULL,
    currency TEXT NOT NULL,
    amount   INTEGER NOT NULL,
    effect   TEXT NOT NULL,
    result   TEXT NOT NULL,
    denial   TEXT NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (job_id, number)
) STRICT, WITHOUT ROWID;
CREATE INDEX bulk_items_by_result ON bulk_items (job_id, result, number);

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
    ids      BLOB, -- hashes of the items' ids; before data, so that reading them skips its pages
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

-- A day's totals reach to an hour before its count.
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

-- The events of providers' webhooks, each stored once before it is acknowledged.
CREATE TABLE inbox (
    id             INTEGER PRIMARY KEY,
    provider       TEXT NOT NULL,
    event_id       TEXT NOT NULL,
    event_type     TEXT NOT NULL,
    transaction_id TEXT NOT NULL,
    report         TEXT NOT NULL,
    received_at    INTEGER NOT NULL,
    state          TEXT NOT NULL,
    due_at         INTEGER, -- its next try, or the end of a claim; null once it is left alone
    order_id       TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE UNIQUE INDEX inbox_events ON inbox (provider, event_id, event_type);
CREATE INDEX inbox_due ON inbox (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX inbox_finished ON inbox (received_at) WHERE due_at IS NULL;
CREATE INDEX inbox_open ON inbox (id) WHERE state IN ('new', 'unmatched', 'failed');
CREATE INDEX inbox_adoptable ON inbox (provider, transaction_id) WHERE state IN ('new', 'unmatched', 'failed');

-- An order that adopts a payment wakes that payment's events in its own commit, however old they are.
CREATE TRIGGER inbox_adopted AFTER INSERT ON orders WHEN NEW.adopted_id IS NOT NULL
BEGIN
    UPDATE inbox SET due_at = NEW.created_at
    WHERE provider = NEW.payment_provider AND transaction_id = NEW.adopted_id AND state IN ('new', 'unmatched', 'failed');
END;

-- Finds the orders whose metadata is yet to be erased, at no cost to those that have none.
CREATE INDEX orders_with_metadata ON orders (created_at, id) WHERE instr(spec, '"metadata":{') > 0;

-- One row: the open incidents, the latest alerts and how far each channel has got with them.
CREATE TABLE alert_board (
    version INTEGER NOT NULL,
    board   TEXT NOT NULL
) STRICT;
INSERT INTO alert_board (version, board) VALUES (0, '{}');
