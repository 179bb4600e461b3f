-- Times are Unix milliseconds. Amounts are ISO 4217 minor units.

-- Facts that every process shares: the installation's id, the last sweep, the subscriptions.
CREATE TABLE facts (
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
    deadline     INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX stuck_orders_by_deadline ON stuck_orders (deadline, order_id, needs_person, cause, provider, step, exposure, currency, status, since);
CREATE INDEX stuck_orders_by_cause ON stuck_orders (cause, provider, step, since);

-- Counters. A sum over the shards gives the count; SQLite uses shard 0 alone.
CREATE TABLE stuck_counts (
    cause        TEXT NOT NULL,
    needs_person INTEGER NOT NULL,
    provider     TEXT NOT NULL,
    step         TEXT NOT NULL,
    exposure     TEXT NOT NULL,
    currency     TEXT NOT NULL,
    shard        INTEGER NOT NULL,
    orders       INTEGER NOT NULL,
    amount       INTEGER NOT NULL,
    PRIMARY KEY (cause, needs_person, provider, step, exposure, currency, shard)
) STRICT, WITHOUT ROWID;

CREATE TABLE activity (
    slot      INTEGER NOT NULL,
    milestone TEXT NOT NULL,
    provider  TEXT NOT NULL,
    currency  TEXT NOT NULL,
    shard     INTEGER NOT NULL,
    orders    INTEGER NOT NULL,
    amount    INTEGER NOT NULL,
    PRIMARY KEY (slot, milestone, provider, currency, shard)
) STRICT, WITHOUT ROWID;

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
