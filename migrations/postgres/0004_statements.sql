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
-- Blocks are mostly random ids, which are not worth the time that compressing them takes.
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
    data     bytea NOT NULL,
    PRIMARY KEY (group_id, position)
);
ALTER TABLE statement_items ALTER data SET STORAGE EXTERNAL;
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
