//go:build drill && linux

package drill

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstuck/adapters/store/storetest"
)

// requireMemoryBelow checks the most memory that the server has ever had.
func (s *server) requireMemoryBelow(mebibytes int) {
	s.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Pid))
	require.NoError(s.t, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int
	_, err = fmt.Sscan(line, &kibibytes)
	require.NoError(s.t, err)
	s.t.Logf("peak memory: %d MiB", kibibytes>>10)
	require.Less(s.t, kibibytes>>10, mebibytes)
}

func TestTenTimesTheLoadThatItCanTake(t *testing.T) {
	s := newShop(t, storetest.SQLite(t))
	// Each order makes two calls to each provider, so these can take 64 orders a second.
	s.set("CALL_TIMEOUT=10s", "CONCURRENCY=128")
	s.sandbox.Payment.SetLatency(time.Second)
	s.sandbox.Stock.SetLatency(time.Second)
	srv := s.serve()

	crowd := s.newLoad()
	crowd.buyers.Go(func() {
		arrivals := time.NewTicker(time.Second / 64)
		defer arrivals.Stop()
		for {
			select {
			case <-crowd.done:
				return
			case <-arrivals.C:
				for range 10 {
					crowd.buyers.Go(func() { crowd.buy(srv) })
				}
			}
		}
	})
	crowd.await(&crowd.refused, 640)
	assert.Equal(t, http.StatusOK, srv.get("/readyz").status)
	s.sandbox.Payment.SetLatency(0)
	s.sandbox.Stock.SetLatency(0)
	crowd.judge(srv)
	assert.Empty(t, crowd.inDoubt)
	srv.requireMemoryBelow(400)
}

func TestSlowClientsAreDroppedAndDelayNobody(t *testing.T) {
	t.Parallel()
	s := newShop(t, storetest.SQLite(t))
	srv := s.serve()
	const head = "POST /v1/orders HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer " + token + "\r\n"
	var slow []net.Conn
	for range 100 {
		for _, beginning := range []string{"", head, head + "Content-Length: 1000000\r\n\r\n{"} {
			conn, err := net.Dial("tcp", strings.TrimPrefix(srv.url, "http://"))
			require.NoError(t, err)
			defer conn.Close()
			_, err = io.WriteString(conn, beginning)
			require.NoError(t, err)
			slow = append(slow, conn)
		}
	}
	buyers := s.startLoad(srv)
	buyers.awaitSales()
	buyers.judge(srv)
	assert.Empty(t, append(buyers.refused, buyers.inDoubt...))
	for _, conn := range slow {
		require.NoError(t, conn.SetReadDeadline(time.Now().Add(patience)))
		_, err := io.ReadAll(conn)
		require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	}
	srv.requireMemoryBelow(150)
}

func TestEndlessRepliesTieUpNothing(t *testing.T) {
	t.Parallel()
	s := newShop(t, storetest.SQLite(t))
	var calls, endless, open atomic.Int64
	// Every seventh call takes effect, and then its reply never ends: by turns a flood and a drip.
	spoil := func(next http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1)%7 != 0 || endless.Load() >= 100 {
				next.ServeHTTP(w, r)
				return
			}
			next.ServeHTTP(httptest.NewRecorder(), r)
			open.Add(1)
			defer open.Add(-1)
			piece, pause := strings.Repeat(" ", 64<<10), time.Duration(0)
			if endless.Add(1)%2 == 0 {
				piece, pause = " ", glance
			}
			for err := error(nil); err == nil; time.Sleep(pause) {
				_, _ = io.WriteString(w, piece) // the flush fails too
				err = http.NewResponseController(w).Flush()
			}
		}
	}
	providers := s.host(spoil(s.sandbox))
	s.set("PAYMENT_URL="+providers+"/payment", "STOCK_URL="+providers+"/stock", "NOTIFY_URL="+s.host(spoil(s.receiver)))
	srv := s.serve()
	buyers := s.startLoad(srv)
	s.eventually("a hundred replies were endless", func() bool { return endless.Load() >= 100 })
	buyers.judge(srv)
	s.eventually("each has been hung up on", func() bool { return open.Load() == 0 })
	srv.requireMemoryBelow(150)
}
