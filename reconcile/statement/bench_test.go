package statement_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"unstuck/adapters/statementfile"
	"unstuck/adapters/store"
	"unstuck/adapters/store/storetest"
	"unstuck/reconcile"
	"unstuck/reconcile/statement"
)

var (
	benchRows   = flag.Int("rows", 100_000, "rows in the statement of BenchmarkImport")
	benchDiffer = flag.Int("differ", 1000, "one in this many of those rows is a finding")
)

// BenchmarkImport imports and matches a balance report that has a row for each of as many orders,
// of which one in a thousand differs. Meanwhile a second connection pool, as the server's would,
// saves new orders. It reports their p99 before and during the import, and the peak of memory.
//
//	go test ./reconcile/statement -run '^$' -bench Import -benchtime 1x -timeout 1h -v -rows 1000000
func BenchmarkImport(b *testing.B) {
	for name, newDatabase := range map[string]func(testing.TB) string{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		b.Run(name, func(b *testing.B) {
			b.StopTimer()
			for range b.N {
				benchmarkImport(b, newDatabase(b))
			}
		})
	}
}

func benchmarkImport(b *testing.B, database string) {
	server := storetest.Open(b, database)
	path := seed(b, server, *benchRows)
	s := newShop(b, storetest.Open(b, database))
	content, err := os.Open(path)
	require.NoError(b, err)
	defer content.Close()
	usual, _ := watch(b, server, func() { time.Sleep(3 * time.Second) })
	debug.FreeOSMemory()

	during, peak := watch(b, server, func() {
		b.StartTimer()
		defer b.StopTimer()
		file, err := statementfile.Open(content, path, statementfile.Config{})
		require.NoError(b, err)
		var last statement.Phase
		_, err = s.Import(b.Context(), statement.Upload{Provider: s.provider, File: file, Actor: manager, Progress: func(phase statement.Phase, _ int64) {
			if phase != last && testing.Verbose() {
				b.Logf("%5.1f s  %s", b.Elapsed().Seconds(), phase)
			}
			last = phase
		}})
		require.NoError(b, err)
	})
	require.Len(b, s.raised, (*benchRows-1) / *benchDiffer + 1)
	b.ReportMetric(float64(peak)/1e6, "peak-MB")
	b.ReportMetric(usual.Seconds()*1000, "usual-p99-ms")
	b.ReportMetric(during.Seconds()*1000, "during-p99-ms")
}

// seed saves orders over some days, and returns the path of their statement.
func seed(b *testing.B, db *store.Store, rows int) string {
	path := filepath.Join(b.TempDir(), "statement.csv")
	file, err := os.Create(path)
	require.NoError(b, err)
	out := bufio.NewWriter(file)
	fmt.Fprintln(out, balanceHeader)
	var saves errgroup.Group
	saves.SetLimit(256)
	for i := range rows {
		id, money := fmt.Sprintf("%.12x", sha256.Sum256(fmt.Append(nil, i))), usd(int64(500+i%9000))
		at := may(1, 0) + (may(15, 0)-may(1, 0))*reconcile.Instant(i)/reconcile.Instant(rows)
		save := newOrder("stripe", id, reconcile.Completed, at, money, reconcile.MovedCapture)
		saves.Go(func() error { return db.Save(b.Context(), save) })
		if i%*benchDiffer == 0 {
			money.Amount++
		}
		fmt.Fprintln(out, charge(id, at.Add(time.Minute), money))
	}
	require.NoError(b, saves.Wait())
	require.NoError(b, out.Flush())
	require.NoError(b, file.Close())
	return path
}

// watch makes a checkout's two saves about a hundred times a second while work runs. It returns
// their p99, and the most memory that the Go runtime held.
func watch(b *testing.B, db *store.Store, work func()) (p99 time.Duration, peak uint64) {
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	var times []time.Duration
	var watchers errgroup.Group
	watchers.Go(func() error {
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			began := time.Now()
			for range 2 {
				if err := db.Save(b.Context(), newOrder("other", rand.Text(), reconcile.Accepted, reconcile.Now(), usd(100))); err != nil {
					return err
				}
			}
			times = append(times, time.Since(began))
		}
		return nil
	})
	watchers.Go(func() error {
		for stats := (runtime.MemStats{}); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			runtime.ReadMemStats(&stats)
			peak = max(peak, stats.Sys-stats.HeapReleased)
		}
		return nil
	})
	work()
	stop()
	require.NoError(b, watchers.Wait())
	slices.Sort(times)
	return times[len(times)*99/100], peak
}
