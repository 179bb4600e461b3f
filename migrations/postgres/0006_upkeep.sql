-- Finds the orders whose metadata is yet to be erased, at no cost to those that have none.
CREATE INDEX orders_with_metadata ON orders (created_at, id) WHERE strpos(spec, '"metadata":{') > 0;

-- Tables that are loaded from a dump get new object ids, which is how a restore is noticed.
-- Replication and pg_upgrade keep them.
CREATE VIEW table_identity AS
SELECT format('%s %s', 'facts'::regclass::oid, 'orders'::regclass::oid) AS value;
INSERT INTO facts (name, value) SELECT 'table_identity', value FROM table_identity;
