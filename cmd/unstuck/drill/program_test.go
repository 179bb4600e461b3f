package drill

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstuck/adapters/sandbox"
)

const (
	patience = time.Minute
	glance   = 20 * time.Millisecond
	token    = "a-token-for-the-drill-of-some-length"
)

var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "drill")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "unstuck.exe")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "..").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build the program: %v\n%s", err, output))
	}
	m.Run()
}

// A shop is the providers, the endpoint and the settings that its processes share.
type shop struct {
	t        *testing.T
	sandbox  *sandbox.Sandbox
	receiver *sandbox.Receiver
	client   *http.Client
	settings []string
}

func newShop(t *testing.T, database string) *shop {
	s := &shop{t: t, sandbox: sandbox.New(sandbox.Options{}), receiver: sandbox.NewReceiver()}
	s.client = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	t.Cleanup(s.client.CloseIdleConnections)
	providers := s.host(s.sandbox)
	t.Cleanup(s.sandbox.Recover)
	// A little latency keeps orders in every phase at any moment.
	s.sandbox.Payment.SetLatency(10 * time.Millisecond)
	s.sandbox.Stock.SetLatency(10 * time.Millisecond)
	s.set("DATABASE="+database, "LISTEN=127.0.0.1:0", "API_TOKEN="+token, "LOG_FORMAT=json",
		"PAYMENT_URL="+providers+"/payment", "STOCK_URL="+providers+"/stock", "PAYMENT_LOOKUP=true", "STOCK_LOOKUP=true",
		"NOTIFY_URL="+s.host(s.receiver), "NOTIFY_SECRET="+s.receiver.Secret().Reveal(),
		"CALL_TIMEOUT=1s", "SWEEP_EVERY=200ms", "RETRY_MAX=500ms", "LATE_WINDOW=2s")
	return s
}

func (s *shop) host(handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	s.t.Cleanup(server.Close)
	return server.URL
}

// set changes settings for the processes that start from now on.
func (s *shop) set(settings ...string) {
	for _, setting := range settings {
		s.settings = append(s.settings, "UNSTUCK_"+setting)
	}
}

func (s *shop) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), binary, args...)
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "UNSTUCK_") })
	cmd.Env = slices.Concat(inherited, s.settings)
	return cmd
}

// run returns what a command printed, and its complaints if it failed.
func (s *shop) run(args ...string) (output string, exitCode int) {
	cmd := s.command(args...)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	printed, err := cmd.Output()
	if err != nil {
		printed = fmt.Appendln(printed, &complaints, err)
	}
	return string(printed), cmd.ProcessState.ExitCode()
}

func (s *shop) mustRun(args ...string) (output string) {
	s.t.Helper()
	output, exitCode := s.run(args...)
	require.Zero(s.t, exitCode, "%v: %s", args, output)
	return output
}

// A server is a running "unstuck serve".
type server struct {
	*shop
	url     string
	process *os.Process
	exited  chan struct{}
	log     transcript
}

type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (s *shop) serve() *server {
	s.t.Helper()
	srv, cmd := &server{shop: s, exited: make(chan struct{})}, s.command("serve")
	cmd.Stderr = &srv.log
	require.NoError(s.t, cmd.Start())
	srv.process = cmd.Process
	go func() {
		_ = cmd.Wait() // it always ends by being killed
		close(srv.exited)
	}()
	s.t.Cleanup(func() {
		if srv.kill(); s.t.Failed() {
			log := srv.log.String()
			s.t.Logf("the end of a server's log:\n%s", log[max(len(log)-1500, 0):])
		}
	})
	s.eventually("the server starts", func() bool {
		for line := range strings.Lines(srv.log.String()) {
			var entry struct{ Msg, URL string }
			if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "serving" {
				srv.url = entry.URL
			}
		}
		return srv.url != "" || !srv.alive()
	})
	require.True(s.t, srv.alive(), "the server did not start")
	srv.awaitReadiness(http.StatusOK)
	return srv
}

func (s *server) alive() bool {
	select {
	case <-s.exited:
		return false
	default:
		return true
	}
}

func (s *server) kill() {
	_ = s.process.Kill() // it may have ended already
	<-s.exited
}

// A reply has the status 0 if none came.
type reply struct {
	status int
	header http.Header
	body   string
}

func (s *server) send(method, path string, body io.Reader) reply {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, body)
	if err != nil {
		return reply{body: err.Error()}
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // the status stands even if the body is cut off
	return reply{response.StatusCode, response.Header, string(text)}
}

func (s *server) get(path string) reply { return s.send(http.MethodGet, path, nil) }

func (s *server) awaitReadiness(status int) {
	s.t.Helper()
	s.eventually(fmt.Sprint("/readyz answers ", status), func() bool { return s.get("/readyz").status == status })
	assert.Equal(s.t, http.StatusOK, s.get("/healthz").status)
}

func (s *shop) eventually(what string, condition func() bool) {
	s.t.Helper()
	for giveUp := time.Now().Add(patience); !condition(); time.Sleep(glance) {
		require.True(s.t, time.Now().Before(giveUp), "waited in vain until %s", what)
	}
}
