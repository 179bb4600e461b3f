package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstuck/adapters/config"
	"unstuck/adapters/sandbox"
)

// A bootedServer is the real server on loopback, with the sandbox as its providers.
type bootedServer struct {
	*server
	url     string
	sandbox *sandbox.Sandbox
	// settingsFile has its settings, for commands to share.
	settingsFile string
	stop         func()
}

// bootServer fills $SANDBOX and $DATABASE into the settings.
func bootServer(t *testing.T, database, settingsText string, log io.Writer) *bootedServer {
	b := &bootedServer{sandbox: sandbox.New(sandbox.Options{}), settingsFile: filepath.Join(t.TempDir(), "unstuck.toml")}
	providers := httptest.NewServer(b.sandbox)
	t.Cleanup(providers.Close)
	filled := os.Expand(settingsText, func(name string) string { return map[string]string{"SANDBOX": providers.URL, "DATABASE": database}[name] })
	require.NoError(t, os.WriteFile(b.settingsFile, []byte(filled), 0o600))
	settings, err := config.Load(config.Sources{File: b.settingsFile})
	require.NoError(t, err)
	p, err := openProgram(t.Context(), settings, settings.Logger(log))
	require.NoError(t, err)
	b.server, err = newServer(p, nil)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	b.url = "http://" + listener.Addr().String()

	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- b.serve(ctx, listener) }()
	b.stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-done)
		assert.NoError(t, p.close())
	})
	t.Cleanup(b.stop)
	return b
}

// A postbox keeps the requests that it is sent.
type postbox struct {
	url      string
	mu       sync.Mutex
	requests []posted
}

type posted struct {
	header http.Header
	body   string
}

func newPostbox(t *testing.T) *postbox {
	box := &postbox{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		box.mu.Lock()
		defer box.mu.Unlock()
		box.requests = append(box.requests, posted{r.Header, string(body)})
	}))
	t.Cleanup(server.Close)
	box.url = server.URL
	return box
}

func (box *postbox) received() []posted {
	box.mu.Lock()
	defer box.mu.Unlock()
	return slices.Clone(box.requests)
}
