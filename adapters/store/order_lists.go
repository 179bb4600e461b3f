package store

import (
	"context"

	"unstuck/reconcile"
)

// Orders lists one page of the orders that a filter selects, in the order that it describes.
func (s *Store) Orders(ctx context.Context, f reconcile.Filter, after reconcile.Cursor, limit int) (reconcile.Page[*reconcile.Order], error) {
	var page reconcile.Page[*reconcile.Order]
	where, possible := orderConditions(f)
	if !possible {
		return page, nil
	}
	from, key, beyond, sorted := s.ordersFor(f), `o.created_at`, `(o.created_at, o.id) < (?, ?)`, `o.created_at DESC, o.id DESC`
	if f.Stuck() {
		from, key, beyond, sorted = s.stuckJoin(), `s.deadline`, `(s.deadline, s.order_id) > (?, ?)`, `s.deadline, s.order_id`
	}
	if after != "" {
		at, id, err := readTimeCursor(after)
		if err != nil {
			return page, err
		}
		where.add(true, beyond, at, id)
	}
	type listedRow struct {
		orderRow
		SortKey reconcile.Instant `db:"sort_key"`
	}
	var listed []listedRow
	limit = pageSize(limit)
	err := s.list(ctx, &listed, `SELECT `+orderColumns+`, `+key+` AS sort_key FROM `+from+` WHERE `+where.sql()+` ORDER BY `+sorted+` LIMIT ?`,
		append(where.args, limit+1)...)
	paged := cut(listed, limit, func(last listedRow) reconcile.Cursor { return timeCursor(last.SortKey, last.ID) })
	rows := make([]orderRow, len(paged.Rows))
	for i := range rows {
		rows[i] = paged.Rows[i].orderRow
	}
	return reconcile.Page[*reconcile.Order]{Rows: readable(rows), Next: paged.Next}, err
}

// ordersFor keeps SQLite from walking all of history by date in search of a few open orders.
func (s *Store) ordersFor(f reconcile.Filter) string {
	if f.Status != "" && !f.Status.Final() && f.UserID == "" {
		return `orders o` + s.pick(` INDEXED BY orders_due`, ``)
	}
	return `orders o`
}

// stuckJoin reads the few stuck orders first. CROSS JOIN is how SQLite is told so.
func (s *Store) stuckJoin() string {
	return `stuck_orders s ` + s.pick(`CROSS JOIN`, `JOIN`) + ` orders o ON o.id = s.order_id`
}

// CountOrders counts the orders that a filter selects, and stops at most. Stuck orders are
// counted in full wherever the counters can tell, which costs no scan.
func (s *Store) CountOrders(ctx context.Context, f reconcile.Filter, most int64) (count int64, err error) {
	where, possible := orderConditions(f)
	if !possible {
		return 0, nil
	}
	bucket := reconcile.Filter{Attention: f.Attention, Cause: f.Cause, Step: f.Step, Provider: f.Provider, Currency: f.Currency, Exposure: f.Exposure}
	if f.Stuck() && f == bucket {
		err = s.get(ctx, &count, `SELECT CAST(coalesce(sum(orders), 0) AS bigint) FROM stuck_counts s WHERE `+where.sql(), where.args...)
		return count, err
	}
	from := s.ordersFor(f)
	if bucket.Status, bucket.OlderThan = f.Status, f.OlderThan; f.Stuck() && f == bucket {
		from = `stuck_orders s`
	} else if f.Stuck() {
		from = s.stuckJoin()
	}
	err = s.get(ctx, &count, `SELECT count(*) FROM (SELECT 1 FROM `+from+` WHERE `+where.sql()+` LIMIT ?) selected`, append(where.args, most)...)
	return count, err
}

// orderConditions writes a filter for orders o and, if it is about stuck ones, stuck_orders s.
func orderConditions(f reconcile.Filter) (where conditions, possible bool) {
	before := reconcile.Now().Add(-f.OlderThan)
	if f.Stuck() {
		where.add(f.Attention == reconcile.OnlyPerson, `s.needs_person`)
		where.add(f.Attention == reconcile.OnlyHealing, `NOT s.needs_person`)
		where.add(f.Cause != "", `s.cause = ?`, f.Cause)
		where.add(f.Step != "", `s.step = ?`, f.Step)
		where.add(f.Provider != "", `s.provider = ?`, f.Provider)
		where.add(f.Exposure != "", `s.exposure = ?`, f.Exposure)
		where.add(f.Currency != "", `s.currency = ?`, f.Currency)
		where.add(f.Status != "", `s.status = ?`, f.Status)
		where.add(f.OlderThan > 0, `s.since <= ?`, before)
	} else {
		where.add(f.From <= 0 && !f.Undelivered, `o.created_at > 0`) // no tombstones
		where.add(f.Provider != "", `? IN (o.payment_provider, o.stock_provider)`, f.Provider)
		where.add(f.Currency != "", `o.currency = ?`, f.Currency)
		where.add(f.Status != "", `o.status = ?`, f.Status)
		where.add(f.OlderThan > 0, `o.created_at <= ?`, before)
		// These follow from the status, and name the partial index that has its orders.
		where.add(f.Status == reconcile.Canceled, `o.reason IS NOT NULL`)
		where.add(f.Status != "" && !f.Status.Final(), `o.due_at > 0`)
	}
	where.add(f.UserID != "", `o.user_id = ?`, f.UserID)
	where.add(f.From != 0, `o.created_at >= ?`, f.From)
	where.add(f.To != 0, `o.created_at < ?`, f.To)
	where.add(f.Repaired, `o.repaired`)
	where.add(f.Undelivered, `o.undelivered`)
	texts := string(f.Cause) + string(f.Step) + f.Provider + string(f.Exposure) + string(f.Currency) + string(f.Status) + f.UserID
	return where, storable(texts)
}
