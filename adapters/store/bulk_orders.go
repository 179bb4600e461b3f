package store

import (
	"context"
	"strings"

	"unstuck/reconcile"
)

// columnsWithoutHistory leave out the larger half of an order, on which no effect depends.
var columnsWithoutHistory = strings.Replace(orderColumns, `o.history`, `'null' AS history`, 1)

// EachBulkPage visits the orders that a filter selects, a page at a time, in the order of their
// list. They come without their history, and so must never be saved.
func (s *Store) EachBulkPage(ctx context.Context, f reconcile.Filter, visit func([]*reconcile.Order) error) error {
	selected, possible := orderConditions(f)
	from, keys, beyond, sorted := `orders o`, `o.created_at`, `(o.created_at, o.id) < (?, ?)`, `o.created_at DESC, o.id DESC`
	if f.Stuck() {
		from, keys, beyond, sorted = s.stuckJoin(), `s.deadline`, `(s.deadline, s.order_id) > (?, ?)`, `s.deadline, s.order_id`
	}
	type keyedRow struct {
		orderRow
		Place int64
	}
	for last := (keyedRow{}); possible; {
		where := selected
		where.add(last.ID != "", beyond, last.Place, last.ID)
		keyed, err := findRows[keyedRow](ctx, s.reader, `SELECT `+columnsWithoutHistory+`, `+keys+` AS place FROM `+from+`
			WHERE `+where.sql()+` ORDER BY `+sorted+` LIMIT ?`, append(where.args, reconcile.MaxPage)...)
		if err != nil {
			return err
		}
		rows := make([]orderRow, len(keyed))
		for i := range keyed {
			rows[i], last = keyed[i].orderRow, keyed[i]
		}
		if err := visit(readable(rows)); err != nil || len(rows) < reconcile.MaxPage {
			return err
		}
	}
	return nil
}
