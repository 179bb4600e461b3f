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
