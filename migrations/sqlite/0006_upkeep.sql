-- Finds the orders whose metadata is yet to be erased, at no cost to those that have none.
CREATE INDEX orders_with_metadata ON orders (created_at, id) WHERE instr(spec, '"metadata":{') > 0;
