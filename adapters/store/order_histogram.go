package store

import (
	"context"
	"math"
	"time"

	"unstuck/reconcile"
)

// CountOrdersOverTime splits the count of a filter by when its orders were created, in steps from
// its From up to its To. It reads an index entry for each order, unless the counters can tell.
func (s *Store) CountOrdersOverTime(ctx context.Context, f reconcile.Filter, step time.Duration) ([]int64, error) {
	var rows []struct{ Step, Orders int64 }
	from, length := parameter(int64(f.From)), parameter(step.Milliseconds())
	query := fill(`SELECT (created_at - @) / @ AS step, count(*) AS orders FROM @ GROUP BY 1`, from, length, s.countSource(f, math.MaxInt32))
	if milestone := milestoneOf(f); milestone != "" && inWholeSlots(f, step) {
		query = fill(`SELECT (created - @) / @ AS step, CAST(sum(orders) AS bigint) AS orders FROM activity WHERE @ GROUP BY 1`,
			from, length, fragment{`milestone = ? AND created >= ? AND created < ?`, []any{milestone, f.From, f.To}})
	}
	err := s.list(ctx, &rows, query.sql, query.args...)
	counts := make([]int64, (f.To.Sub(f.From)+step-1)/step)
	for _, row := range rows {
		counts[row.Step] = row.Orders
	}
	return counts, err
}

// milestoneOf returns the milestone that a filter's orders have reached, if it asks for no more.
func milestoneOf(f reconcile.Filter) reconcile.Milestone {
	f.From, f.To = 0, 0
	switch f {
	case reconcile.Filter{Status: reconcile.Completed}:
		return reconcile.MilestoneCompleted
	case reconcile.Filter{Status: reconcile.Canceled}:
		return reconcile.MilestoneCanceled
	case reconcile.Filter{Repaired: true}:
		return reconcile.MilestoneRepaired
	default:
		return ""
	}
}

func inWholeSlots(f reconcile.Filter, step time.Duration) bool {
	return slotOf(f.From) == int64(f.From) && slotOf(f.To) == int64(f.To) && step%reconcile.ActivitySlot == 0
}
