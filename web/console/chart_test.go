package console

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstuck/reconcile"
	"unstuck/views/i18n"
	"unstuck/views/pages"
)

// completions is a store that has so many completed orders, and no others.
type completions struct{ orders int64 }

func (c *completions) CountOrdersOverTime(_ context.Context, f reconcile.Filter, _ time.Duration) ([]int64, error) {
	if f.Status != reconcile.Completed {
		return []int64{0}, nil
	}
	return []int64{c.orders}, nil
}

func TestALargerChartIsRecountedLessOften(t *testing.T) {
	t.Parallel()
	start := time.Now()
	period := pages.SpanNamed("24h").Latest(i18n.Reader{Zone: time.UTC, Now: start})
	for orders, kept := range map[int64]time.Duration{10: time.Millisecond, 50_000: 5 * time.Second, 9_000_000: time.Minute} {
		store := &completions{orders}
		counter := chartCounter{store: store, kept: map[pages.Period]keptCounts{}}
		countAfter := func(wait time.Duration) int64 {
			counts, err := counter.count(t.Context(), period, start.Add(wait))
			require.NoError(t, err)
			return counts[0][0]
		}
		assert.Equal(t, orders, countAfter(0))
		store.orders++
		assert.Equal(t, orders, countAfter(kept-1))
		assert.Equal(t, orders+1, countAfter(kept))
	}
}
