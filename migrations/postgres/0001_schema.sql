-- Times are Unix milliseconds. Amounts are ISO 4217 minor units.
-- Keys are compared as bytes, which is faster, and the order that SQLite has.

-- What every process shares: the installation's id, the last sweep, the published setup.
CREATE TABLE shared_values (
    name  text COLLATE "C" PRIMARY KEY,
    value text NOT NULL
);

-- An order's requests, outbox and history live in its row, so that a save writes one row.
-- Free room in each page lets the row grow with no new index entries. What never changes comes
-- first, since the log leaves out the start that a new version shares with the old one.
CREATE TABLE orders (
    id               text COLLATE "C" PRIMARY KEY,
    user_id          text COLLATE "C" NOT NULL,
    reference        text COLLATE "C",
    adopted_id       text COLLATE "C",
    currency         text COLLATE "C" NOT NULL,
    payment_provider text COLLATE "C" NOT NULL,
    stock_provider   text COLLATE "C" NOT NULL,
    spec             text NOT NULL, -- JSON
    amount           bigint NOT NULL,
    created_at       bigint NOT NULL,
    due_at           bigint, -- null once nothing more will happen by itself
    version          bigint NOT NULL,
    updated_at       bigint NOT NULL,
    reference_freed  boolean NOT NULL DEFAULT false,
    undelivered      boolean NOT NULL DEFAULT false,
    repaired         boolean NOT NULL DEFAULT false,
    status           text NOT NULL,
    reason           text,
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
    deadline     bigint NOT NULL,
    created_at   bigint NOT NULL
);
CREATE INDEX stuck_orders_by_deadline ON stuck_orders (deadline, order_id);
CREATE INDEX stuck_orders_by_cause_and_deadline ON stuck_orders (cause, deadline, order_id);
CREATE INDEX stuck_orders_by_creation ON stuck_orders (created_at);
CREATE INDEX stuck_orders_by_cause ON stuck_orders (cause, provider, step, since);

-- Counters. A sum over the shards gives the count; each connection adds to its own shard.
CREATE TABLE stuck_counts (
    cause        text COLLATE "C" NOT NULL,
    needs_person boolean NOT NULL,
    provider     text COLLATE "C" NOT NULL,
    step         text COLLATE "C" NOT NULL,
    exposure     text COLLATE "C" NOT NULL,
    currency     text COLLATE "C" NOT NULL,
    status       text COLLATE "C" NOT NULL,
    shard        integer NOT NULL,
    orders       bigint NOT NULL,
    amount       bigint NOT NULL,
    PRIMARY KEY (cause, needs_person, provider, step, exposure, currency, status, shard)
) WITH (fillfactor = 50);

CREATE TABLE activity (
    slot      bigint NOT NULL, -- when the orders reached the milestone
    created   bigint NOT NULL, -- the slot in which they were created
    milestone text COLLATE "C" NOT NULL,
    provider  text COLLATE "C" NOT NULL,
    currency  text COLLATE "C" NOT NULL,
    shard     integer NOT NULL,
    orders    bigint NOT NULL,
    amount    bigint NOT NULL,
    PRIMARY KEY (slot, milestone, provider, currency, created, shard)
) WITH (fillfactor = 50);
CREATE INDEX activity_by_creation ON activity (milestone, created);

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

-- A user has a password, or else the issuer and subject of a single sign-on provider.
CREATE TABLE users (
    name          text COLLATE "C" PRIMARY KEY,
    role          text NOT NULL,
    disabled      boolean NOT NULL,
    password_hash text NOT NULL,
    issuer        text NOT NULL,
    subject       text NOT NULL,
    created_at    bigint NOT NULL,
    signed_in_at  bigint NOT NULL
);
CREATE UNIQUE INDEX users_by_subject ON users (issuer, subject) WHERE issuer <> '';

-- Sessions, one-time links and remembered browsers, each under the hash of its secret.
CREATE TABLE passes (
    hash       text COLLATE "C" PRIMARY KEY,
    kind       text NOT NULL,
    user_name  text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    address    text NOT NULL,
    agent      text NOT NULL,
    created_at bigint NOT NULL,
    expires_at bigint NOT NULL
);
CREATE INDEX passes_by_user ON passes (user_name, kind, created_at);

CREATE TABLE tokens (
    name       text COLLATE "C" PRIMARY KEY,
    hash       text NOT NULL UNIQUE,
    role       text NOT NULL,
    ending     text NOT NULL,
    created_by text NOT NULL,
    created_at bigint NOT NULL,
    suspended  boolean NOT NULL DEFAULT false -- by a restore, until someone enables it
);

-- Password guesses, counted until a window ends.
CREATE TABLE guesses (
    hash       text COLLATE "C" PRIMARY KEY,
    guesses    bigint NOT NULL,
    expires_at bigint NOT NULL
);

CREATE TABLE bulk_jobs (
    id         text COLLATE "C" PRIMARY KEY,
    state      text NOT NULL,
    created_at bigint NOT NULL,
    due_at     bigint, -- when a runner may claim it; null while there is nothing to run
    job        text NOT NULL
);
CREATE INDEX bulk_jobs_by_creation ON bulk_jobs (created_at, id);
CREATE INDEX bulk_jobs_due ON bulk_jobs (due_at) WHERE due_at IS NOT NULL;

-- The orders of a job's preview, each with the effect that was shown and what came of it.
CREATE TABLE bulk_items (
    job_id   text COLLATE "C" NOT NULL,
    number   bigint NOT NULL,
    order_id text NOT NULL,
    currency text NOT NULL,
    amount   bigint NOT NULL,
    effect   text NOT NULL,
    result   text COLLATE "C" NOT NULL,
    denial   text NOT NULL,
    failures bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (job_id, number)
);
CREATE INDEX bulk_items_by_result ON bulk_items (job_id, result, number);

-- Days are counted from 1970-01-01.

CREATE TABLE statement_imports (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    provider   text COLLATE "C" NOT NULL,
    state      text NOT NULL, -- loading, shown or removed
    digest     bigint NOT NULL,
    started_at bigint NOT NULL,
    summary    text NOT NULL
);
CREATE UNIQUE INDEX statement_imports_shown ON statement_imports (provider, digest) WHERE state = 'shown';

-- An import's rows, packed into blocks: appending those holds the writer for far less time than
-- indexing each row would.
CREATE TABLE statement_rows (
    import_id bigint NOT NULL REFERENCES statement_imports,
    position  bigint NOT NULL,
    data      bytea NOT NULL,
    PRIMARY KEY (import_id, position)
);
-- Blocks come compressed.
ALTER TABLE statement_rows ALTER data SET STORAGE EXTERNAL;

-- One row for each provider, whose version fences its matches.
CREATE TABLE statement_standings (
    provider text COLLATE "C" PRIMARY KEY,
    version  bigint NOT NULL,
    stale    boolean NOT NULL,
    result   text NOT NULL
);

-- What a match found, by line of the bridge, day and currency.
CREATE TABLE statement_groups (
    id             bigint PRIMARY KEY,
    provider       text COLLATE "C" NOT NULL,
    run            bigint NOT NULL, -- 0 once it is being deleted
    shown          boolean NOT NULL,
    changed_at     bigint NOT NULL,
    line           text NOT NULL,
    our_day        bigint NOT NULL,
    their_day      bigint NOT NULL,
    our_currency   text NOT NULL,
    their_currency text NOT NULL,
    items          bigint NOT NULL,
    ours           bigint NOT NULL,
    theirs         bigint NOT NULL,
    digest         bigint NOT NULL
);

-- A group's items, packed into blocks. A finding has a block to itself.
CREATE TABLE statement_items (
    group_id bigint NOT NULL REFERENCES statement_groups,
    position bigint NOT NULL,
    finding  text COLLATE "C",
    order_id text COLLATE "C",
    ours     bigint NOT NULL,
    theirs   bigint NOT NULL,
    ids      bytea, -- hashes of the items' ids
    data     bytea NOT NULL,
    PRIMARY KEY (group_id, position)
);
ALTER TABLE statement_items ALTER ids SET STORAGE EXTERNAL, ALTER data SET STORAGE EXTERNAL;
CREATE INDEX statement_items_by_finding ON statement_items (finding) WHERE finding IS NOT NULL;
CREATE INDEX statement_items_by_order ON statement_items (order_id) WHERE order_id IS NOT NULL;

CREATE TABLE statement_notes (
    provider text COLLATE "C" NOT NULL,
    finding  text COLLATE "C" NOT NULL,
    note     text NOT NULL,
    noted_by text NOT NULL,
    at       bigint NOT NULL,
    PRIMARY KEY (provider, finding)
);

-- Orders that a finding has raised, or unless certain, may have.
CREATE TABLE statement_flags (
    provider text COLLATE "C" NOT NULL,
    order_id text COLLATE "C" NOT NULL,
    certain  boolean NOT NULL,
    PRIMARY KEY (provider, order_id)
);

CREATE TABLE counted_days (
    day        bigint PRIMARY KEY,
    zone       text NOT NULL,
    counted_at bigint NOT NULL
);

-- A day's totals reach to an hour before its count.
CREATE TABLE daily_totals (
    day      bigint NOT NULL,
    provider text COLLATE "C" NOT NULL,
    currency text COLLATE "C" NOT NULL,
    orders   bigint NOT NULL,
    ordered  bigint NOT NULL,
    captures bigint NOT NULL,
    captured bigint NOT NULL,
    refunds  bigint NOT NULL,
    refunded bigint NOT NULL,
    repairs  bigint NOT NULL,
    PRIMARY KEY (day, provider, currency)
);

-- The events of providers' webhooks, each stored once before it is acknowledged.
CREATE TABLE inbox (
    id             bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    provider       text COLLATE "C" NOT NULL,
    event_id       text COLLATE "C" NOT NULL,
    event_type     text COLLATE "C" NOT NULL,
    transaction_id text COLLATE "C" NOT NULL,
    report         text NOT NULL,
    received_at    bigint NOT NULL,
    state          text NOT NULL,
    due_at         bigint, -- its next try, or the end of a claim; null once it is left alone
    order_id       text NOT NULL DEFAULT ''
);
CREATE UNIQUE INDEX inbox_events ON inbox (provider, event_id, event_type);
CREATE INDEX inbox_due ON inbox (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX inbox_finished ON inbox (received_at) WHERE due_at IS NULL;
CREATE INDEX inbox_open ON inbox (id) WHERE state IN ('new', 'unmatched', 'failed');
CREATE INDEX inbox_adoptable ON inbox (provider, transaction_id) WHERE state IN ('new', 'unmatched', 'failed');

-- An order that adopts a payment wakes that payment's events in its own commit, however old they are.
CREATE FUNCTION wake_adopted_events() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    UPDATE inbox SET due_at = NEW.created_at
    WHERE provider = NEW.payment_provider COLLATE "C" AND transaction_id = NEW.adopted_id COLLATE "C" AND state IN ('new', 'unmatched', 'failed');
    RETURN NULL;
END
$$;
CREATE TRIGGER inbox_adopted AFTER INSERT ON orders FOR EACH ROW WHEN (NEW.adopted_id IS NOT NULL) EXECUTE FUNCTION wake_adopted_events();

-- Finds the orders whose metadata is yet to be erased, at no cost to those that have none.
CREATE INDEX orders_with_metadata ON orders (created_at, id) WHERE strpos(spec, '"metadata":{') > 0;

-- Tables that are loaded from a dump get new object ids, which is how a restore is noticed.
-- Replication and pg_upgrade keep them. Two new clusters give one dump the same ids, so a restore
-- makes newest_table anew: it is then younger than the indexes, which no loaded table is.
CREATE TABLE newest_table ();
CREATE VIEW table_identity AS
SELECT format('%s %s %s', 'shared_values'::regclass::oid, 'orders'::regclass::oid, to_regclass('newest_table')::oid) AS value;
INSERT INTO shared_values (name, value) SELECT 'table_identity', value FROM table_identity;

-- One row: the open incidents, the latest alerts and how far each channel has got with them.
CREATE TABLE alert_board (
    version bigint PRIMARY KEY,
    board   text NOT NULL
);
INSERT INTO alert_board (version, board) VALUES (0, '{}');
