package main

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNeitherASlowTurnNorAPanicStopsAJob(t *testing.T) {
	var slow, panicking, hourly atomic.Int64
	ctx, stop := context.WithCancel(t.Context())
	scheduler, err := startJobs(ctx, []job{
		{name: "slow", every: time.Millisecond, overlap: 2, run: func(ctx context.Context) error { slow.Add(1); <-ctx.Done(); return nil }},
		{name: "panicking", every: time.Millisecond, run: func(context.Context) error { panic(panicking.Add(1)) }},
		{name: "hourly", every: time.Hour, run: func(context.Context) error { hourly.Add(1); return nil }},
	}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	waitUntil(t, "each job has had its turns", func() bool { return slow.Load() >= 3 && panicking.Load() >= 10 && hourly.Load() == 1 })
	assert.EqualValues(t, 3, slow.Load())
	stop()
	require.NoError(t, scheduler.Shutdown())
}
