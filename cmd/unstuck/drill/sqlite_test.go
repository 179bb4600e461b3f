//go:build drill && linux

package drill

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"unstuck/adapters/sandbox"
	"unstuck/adapters/store/storetest"
	"unstuck/reconcile"
)

func (s *server) limitFileSize(bytes uint64) {
	require.NoError(s.t, unix.Prlimit(s.process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
}

func requireSound(t *testing.T, database string) {
	var verdict string
	require.NoError(t, storetest.Connect(t, database).Get(&verdict, `PRAGMA integrity_check`))
	require.Equal(t, "ok", verdict)
}

func TestSQLiteRunsOutOfRoom(t *testing.T) {
	for name, restart := range map[string]bool{"and gets more": false, "and is killed": true} {
		t.Run(name, func(t *testing.T) {
			database := storetest.SQLite(t)
			s := newShop(t, database)
			srv := s.serve()
			buyers := s.startLoad(srv)
			buyers.awaitSales()
			log, err := os.Stat(database + "-wal")
			require.NoError(t, err)
			srv.limitFileSize(uint64(log.Size()) + 100_000)
			buyers.await(&buyers.inDoubt, 60)
			srv.awaitReadiness(http.StatusServiceUnavailable)
			if restart {
				buyers.stop()
				srv.kill()
				srv = s.serve()
			} else {
				srv.limitFileSize(unix.RLIM_INFINITY)
				srv.awaitReadiness(http.StatusOK)
				buyers.awaitSales()
			}
			buyers.judge(srv)
			requireSound(t, database)
		})
	}
}

func TestServeReconcileAndImportsShareOneFile(t *testing.T) {
	const imported = 3000
	database := storetest.SQLite(t)
	s := newShop(t, database)
	s.sandbox.Inject(sandbox.Rule{Fault: sandbox.LoseReply, Op: reconcile.Confirm, Chance: 0.1}) // work for the sweeps
	orders := []byte("order_id,request_id,kind,state,amount,currency\n")
	statement := []byte("balance_transaction_id,created_utc,currency,gross,reporting_category,payment_intent_id\n")
	for i := range imported {
		orders = fmt.Appendf(orders, "old-%d,request-%d,payment,declined,500,JPY\n", i, i)
		statement = fmt.Appendf(statement, "txn_%d,2024-05-01 09:00:00,jpy,500,charge,pi_%d\n", i, i)
	}
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "orders.csv"), orders, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "statement.csv"), statement, 0o600))

	srv := s.serve()
	buyers := s.startLoad(srv)
	buyers.awaitSales()
	var commands sync.WaitGroup
	for _, line := range [][]string{
		{"reconcile"},
		{"reconcile"},
		{"order", "import", "--no-lookups", filepath.Join(folder, "orders.csv")},
		{"statement", "import", "--provider", "payment", filepath.Join(folder, "statement.csv")},
	} {
		commands.Go(func() {
			for range 2 {
				output, exitCode := s.run(line...)
				assert.Contains(t, []int{0, 3}, exitCode, "%v: %s", line, output)
			}
		})
	}
	commands.Wait()
	buyers.awaitSales()
	buyers.judge(srv)
	assert.Empty(t, buyers.inDoubt)
	var stored int
	require.NoError(t, storetest.Connect(t, database).Get(&stored, `SELECT count(*) FROM orders`))
	assert.Equal(t, imported+len(buyers.acknowledged), stored)
	requireSound(t, database)
}
