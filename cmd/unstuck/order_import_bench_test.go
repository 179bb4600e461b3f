//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"unstuck/adapters/store/storetest"
)

// BenchmarkOrderImport runs the command on a new SQLite database. It makes no lookups, whose time
// is the providers'. peak-MB is the most memory that the process had resident.
//
//	go test ./cmd/unstuck -run '^$' -bench OrderImport -benchtime 1x
func BenchmarkOrderImport(b *testing.B) {
	program := buildInto(b, b.TempDir())
	for _, requests := range []int{10_000, 20_000, 100_000} {
		b.Run(strconv.Itoa(requests), func(b *testing.B) {
			export := writeExport(b, requests)
			var peakKB int64
			for b.Loop() {
				command := exec.CommandContext(b.Context(), program, "order", "import", export, "--no-lookups", "--database", storetest.SQLite(b),
					"--payment-url", "http://127.0.0.1:8081/payment", "--stock-url", "http://127.0.0.1:8081/stock", "--payment-lookup", "--stock-lookup")
				printed, err := command.CombinedOutput()
				require.NoError(b, err, "%s", printed)
				require.Contains(b, string(printed), fmt.Sprintf("of which %d imported", requests/2))
				peakKB = max(peakKB, command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			}
			b.ReportMetric(float64(peakKB)/1024, "peak-MB")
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
