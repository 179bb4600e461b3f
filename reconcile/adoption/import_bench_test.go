package adoption_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"unstuck/adapters/orderfile"
	"unstuck/adapters/store/storetest"
	"unstuck/reconcile/adoption"
)

// BenchmarkImport reads a file and saves its orders on SQLite, without lookups. Go-MB is the most
// that the Go runtime has taken from the system, so run one size in a process:
//
//	go test ./reconcile/adoption -run '^$' -bench 'Import/100000$' -benchtime 1x
func BenchmarkImport(b *testing.B) {
	for _, requests := range []int{20_000, 100_000} {
		b.Run(strconv.Itoa(requests), func(b *testing.B) {
			path := writeExport(b, requests)
			for b.Loop() {
				b.StopTimer()
				s := newShop(b, storetest.SQLite(b))
				b.StartTimer()
				export, err := os.Open(path)
				require.NoError(b, err)
				file, err := orderfile.Read(export, orderfile.Options{})
				require.NoError(b, err)
				require.NoError(b, export.Close())
				summary, err := adoption.Importer{Engine: s.engine, Store: s.store, NoLookups: true}.Run(b.Context(), file.Entries)
				require.NoError(b, err)
				require.Equal(b, requests/2, summary.New)
			}
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys)/1e6, "Go-MB")
		})
	}
}

// writeExport lists every reservation and then every payment, so that no order is whole before the end.
func writeExport(b *testing.B, requests int) (path string) {
	path = filepath.Join(b.TempDir(), "export.csv")
	file, err := os.Create(path)
	require.NoError(b, err)
	text := bufio.NewWriter(file)
	fmt.Fprintln(text, "order_id,request_id,kind,state,transaction_id,amount,currency,product_id,count,user_id,created_at")
	for i := range requests / 2 {
		fmt.Fprintf(text, "ord-%08d,%036x,stock,reserved,res_%024[1]d,,,sku-%[3]d,2,user-%[1]d,2026-03-14 09:30:00\n", i, 2*i, i%500)
	}
	for i := range requests / 2 {
		fmt.Fprintf(text, "ord-%08d,%036x,payment,authorized,pay_%024[1]d,19.99,USD,,,user-%[1]d,2026-03-14 09:30:01\n", i, 2*i+1)
	}
	require.NoError(b, text.Flush())
	require.NoError(b, file.Close())
	return path
}
