package console

import (
	"context"
	"maps"
	"sync"
	"time"

	"unstuck/reconcile"
	"unstuck/views/pages"
)

const (
	// Counting costs time for each order in the span, and every open overview asks again within
	// seconds. So a count is kept for longer the more it counted: a second for each 10,000.
	keptPerOrder = 100 * time.Microsecond
	keptAtMost   = time.Minute
)

// A chartCounter counts the overview's bars.
type chartCounter struct {
	store interface {
		CountOrdersOverTime(ctx context.Context, f reconcile.Filter, step time.Duration) ([]int64, error)
	}
	mu   sync.Mutex
	kept map[pages.Period]keptCounts
}

type keptCounts struct {
	counts [][]int64
	until  time.Time
}

// count returns, for each of the period's filters, the orders in each bar.
func (c *chartCounter) count(ctx context.Context, period pages.Period, now time.Time) ([][]int64, error) {
	c.mu.Lock()
	maps.DeleteFunc(c.kept, func(_ pages.Period, kept keptCounts) bool { return !now.Before(kept.until) })
	kept, found := c.kept[period]
	c.mu.Unlock()
	if found {
		return kept.counts, nil
	}

	var orders int64
	for _, f := range period.Filters() {
		bars, err := c.store.CountOrdersOverTime(ctx, f, period.Bar)
		if err != nil {
			return nil, err
		}
		kept.counts = append(kept.counts, bars)
		for _, n := range bars {
			orders += n
		}
	}
	kept.until = now.Add(min(time.Duration(orders)*keptPerOrder, keptAtMost))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept[period] = kept
	return kept.counts, nil
}
