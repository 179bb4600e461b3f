package store

import (
	"context"
	"math"
	"time"

	"unstuck/reconcile"
)

// CountOrdersOverTime splits the count of a filter by when its orders were created, in steps from
// its From up to its To. It reads an index entry for each order.
func (s *Store) CountOrdersOverTime(ctx context.Context, f reconcile.Filter, step time.Duration) ([]int64, error) {
	var rows []struct{ Step, Orders int64 }
	query := fill(`SELECT (created_at - @) / @ AS step, count(*) AS orders FROM @ GROUP BY 1`,
		parameter(int64(f.From)), parameter(step.Milliseconds()), s.countSource(f, math.MaxInt32))
	err := s.list(ctx, &rows, query.sql, query.args...)
	counts := make([]int64, (f.To.Sub(f.From)+step-1)/step)
	for _, row := range rows {
		counts[row.Step] = row.Orders
	}
	return counts, err
}
