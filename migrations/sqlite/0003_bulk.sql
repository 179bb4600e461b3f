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
