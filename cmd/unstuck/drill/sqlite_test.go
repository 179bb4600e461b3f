//go:build drill && linux

package drill

import (
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"unstuck/adapters/store/storetest"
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
