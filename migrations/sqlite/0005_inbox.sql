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
