-- Times are Unix milliseconds. Amounts are ISO 4217 minor units.
-- Keys are compared as bytes, which is faster, and the order that SQLite has.

-- Facts that every process shares: the installation's id, the last sweep, the subscriptions.
CREATE TABLE facts (
    name  text COLLATE "C" PRIMARY KEY,
    value text NOT NULL
);

-- An order's requests, outbox and history live in its row, so that a save writes one row.
-- Free room in each page lets the row grow with no new index entries.
CREATE TABLE orders (
    id               text COLLATE "C" PRIMARY KEY,
    version          bigint NOT NULL,
    user_id          text COLLATE "C" NOT NULL,
    reference        text COLLATE "C",
    reference_freed  boolean NOT NULL DEFAULT false,
    adopted_id       text COLLATE "C",
    currency         text COLLATE "C" NOT NULL,
    amount           bigint NOT NULL,
    payment_provider text COLLATE "C" NOT NULL,
    stock_provider   text COLLATE "C" NOT NULL,
    status           text NOT NULL,
    reason           text,
    created_at       bigint NOT NULL,
    updated_at       bigint NOT NULL,
    due_at           bigint, -- null once nothing more will happen by itself
    undelivered      boolean NOT NULL DEFAULT false,
    repaired         boolean NOT NULL DEFAULT false,
    spec             text NOT NULL, -- JSON
    pending          text NOT NULL DEFAULT '', -- JSON, for the view pending_requests
    progress         bytea NOT NULL, -- CBOR
    history          bytea NOT NULL, -- CBOR
    -- Null while an order is brisk, which is while it is due within ten minutes of its creation.
    -- An index on the status itself would cost a healthy order its heap-only updates.
    resting_status   text COLLATE "C" GENERATED ALWAYS AS (CASE WHEN due_at IS NULL OR due_at - created_at > 600000 THEN status END) STORED
) WITH (fillfactor = 50, toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX orders_by_creation ON orders (created_at, id);
CREATE INDEX orders_by_user ON orders (user_id, created_at);
CREATE INDEX orders_due ON orders (due_at, (due_at - created_at)) WHERE due_at IS NOT NULL;
CREATE INDEX orders_by_kind ON orders (resting_status, payment_provider, stock_provider, currency, created_at, id) WHERE resting_status IS NOT NULL;
CREATE INDEX orders_undelivered ON orders (created_at, id) WHERE undelivered;
CREATE INDEX orders_repaired ON orders (created_at, id, currency, payment_provider, stock_provider) WHERE repaired;
CREATE INDEX orders_by_reference ON orders (reference) WHERE reference IS NOT NULL;
CREATE UNIQUE INDEX orders_live_reference ON orders (reference) WHERE reference IS NOT NULL AND NOT reference_freed;
CREATE UNIQUE INDEX orders_adopted ON orders (payment_provider, adopted_id) WHERE adopted_id IS NOT NULL;

-- Leads from a request id or a transaction id to its order, by a 64-bit hash of it.
CREATE TABLE order_keys (
    hash     bigint NOT NULL,
    order_id text COLLATE "C" NOT NULL
);
CREATE INDEX order_keys_by_hash ON order_keys (hash);

-- Orders that wait for a breaker to close or a pause to end.
CREATE TABLE parked_orders (
    order_id    text COLLATE "C" NOT NULL,
    destination text COLLATE "C" NOT NULL,
    op          text COLLATE "C" NOT NULL,
    failures    bigint NOT NULL,
    free_at     bigint NOT NULL, -- when it was parked, or when a claim on it ends
    PRIMARY KEY (order_id, destination, op)
);
CREATE INDEX parked_orders_by_route ON parked_orders (destination, op, failures, free_at);

CREATE TABLE stuck_orders (
    order_id     text COLLATE "C" PRIMARY KEY,
    cause        text COLLATE "C" NOT NULL,
    needs_person boolean NOT NULL,
    provider     text COLLATE "C" NOT NULL,
    step         text COLLATE "C" NOT NULL,
    exposure     text NOT NULL,
    currency     text NOT NULL,
    status       text NOT NULL,
    since        bigint NOT NULL,
    deadline     bigint NOT NULL
);
CREATE INDEX stuck_orders_by_deadline ON stuck_orders (deadline, order_id);
CREATE INDEX stuck_orders_by_cause ON stuck_orders (cause, provider, step, since);

-- Counters. A sum over the shards gives the count; each connection adds to its own shard.
CREATE TABLE stuck_counts (
    cause        text COLLATE "C" NOT NULL,
    needs_person boolean NOT NULL,
    provider     text COLLATE "C" NOT NULL,
    step         text COLLATE "C" NOT NULL,
    exposure     text COLLATE "C" NOT NULL,
    currency     text COLLATE "C" NOT NULL,
    shard        integer NOT NULL,
    orders       bigint NOT NULL,
    amount       bigint NOT NULL,
    PRIMARY KEY (cause, needs_person, provider, step, exposure, currency, shard)
) WITH (fillfactor = 50);

CREATE TABLE activity (
    slot      bigint NOT NULL,
    milestone text COLLATE "C" NOT NULL,
    provider  text COLLATE "C" NOT NULL,
    currency  text COLLATE "C" NOT NULL,
    shard     integer NOT NULL,
    orders    bigint NOT NULL,
    amount    bigint NOT NULL,
    PRIMARY KEY (slot, milestone, provider, currency, shard)
) WITH (fillfactor = 50);

-- Our ledger: each capture, refund and return, written by the save that proved it.
CREATE TABLE movements (
    at             bigint NOT NULL,
    order_id       text COLLATE "C" NOT NULL,
    number         bigint NOT NULL, -- rises within the order
    kind           text NOT NULL,
    provider       text COLLATE "C" NOT NULL,
    request_id     text COLLATE "C" NOT NULL,
    transaction_id text COLLATE "C" NOT NULL,
    currency       text COLLATE "C" NOT NULL,
    amount         bigint NOT NULL,
    PRIMARY KEY (at, order_id, number)
);

CREATE TABLE audit (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at     bigint NOT NULL,
    actor  text COLLATE "C" NOT NULL,
    role   text NOT NULL,
    via    text NOT NULL,
    action text NOT NULL,
    target text COLLATE "C" NOT NULL,
    effect text NOT NULL,
    note   text NOT NULL,
    denial text NOT NULL
);
CREATE INDEX audit_by_target ON audit (target, id);
CREATE INDEX audit_by_actor ON audit (actor, id);
CREATE INDEX audit_denied ON audit (id) WHERE denial <> '';

CREATE TABLE runs (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    started_at  bigint NOT NULL,
    finished_at bigint NOT NULL,
    result      text NOT NULL
);

CREATE TABLE pauses (
    provider  text COLLATE "C" PRIMARY KEY,
    paused_by text NOT NULL,
    note      text NOT NULL,
    at        bigint NOT NULL,
    until     bigint NOT NULL
);

-- For operators: every call that is recorded and has no definite answer.
CREATE VIEW pending_requests AS
SELECT o.id AS order_id,
       c.value ->> 'id' AS request_id,
       CASE c.value ->> 'line' WHEN '0' THEN o.payment_provider ELSE o.stock_provider END AS provider,
       (c.value ->> 'line')::integer AS line,
       c.value ->> 'op' AS operation,
       c.value ->> 'tx' AS transaction_id,
       (c.value ->> 'sends')::integer AS sends,
       to_timestamp((c.value ->> 'since')::bigint / 1000.0) AS pending_since
FROM orders o, json_array_elements(nullif(o.pending, '')::json) c
WHERE o.due_at IS NOT NULL;
