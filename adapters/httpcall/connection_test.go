package httpcall

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unstuck/reconcile"
)

func postTo(t *testing.T, address, body string) Request {
	u, err := ParseURL("url", address)
	require.NoError(t, err)
	return Request{Method: http.MethodPost, URL: u, Header: JSONHeader(), Body: []byte(body)}
}

// An echo answers with the request's body, and counts its connections.
type echo struct {
	*httptest.Server
	connections atomic.Int32
}

func startEcho(t *testing.T, secure bool) (*echo, *Client) {
	e := &echo{}
	e.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	}))
	e.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			e.connections.Add(1)
		}
	}
	t.Cleanup(e.Close)
	if !secure {
		e.Start()
		return e, New(8)
	}
	e.StartTLS()
	return e, trusting(e.Server)
}

func trusting(server *httptest.Server) *Client {
	client := New(8)
	client.transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	client.transport.TLSClientConfig.RootCAs.AddCert(server.Certificate())
	return client
}

func eachScheme(t *testing.T, test func(t *testing.T, server *echo, client *Client)) {
	for name, secure := range map[string]bool{"http": false, "https": true} {
		t.Run(name, func(t *testing.T) {
			server, client := startEcho(t, secure)
			test(t, server, client)
		})
	}
}

func TestCallsSideBySideShareConnectionsAndNeverAReply(t *testing.T) {
	eachScheme(t, func(t *testing.T, server *echo, client *Client) {
		var callers sync.WaitGroup
		for caller := range 8 {
			request := postTo(t, server.URL, "")
			callers.Go(func() {
				for _, size := range []int{0, 1, readBufferBytes, writeBufferBytes, 5000, 100_000, MaxReplyBytes, 7} {
					request.Body = []byte(strings.Repeat(string(rune('a'+caller)), size))
					reply := client.Do(t.Context(), request)
					assert.NoError(t, reply.Err)
					assert.Equal(t, string(request.Body), string(reply.Body))
				}
			})
		}
		callers.Wait()
		assert.LessOrEqual(t, server.connections.Load(), int32(8))
	})
}

type watchedConn struct {
	net.Conn
	tell func()
}

func (c watchedConn) Close() error {
	defer c.tell()
	return c.Conn.Close()
}

// watchCloses tells of each connection that the client closes.
func watchCloses(client *Client) <-chan struct{} {
	closed := make(chan struct{}, 100)
	client.transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if s, ok := conn.(*socket); ok {
			s.Conn = watchedConn{s.Conn, sync.OnceFunc(func() { closed <- struct{}{} })}
		}
		return conn, err
	}
	return closed
}

func TestAConnectionThatEndedWhileIdleCostsNoCall(t *testing.T) {
	for _, expires := range []bool{false, true} {
		eachScheme(t, func(t *testing.T, server *echo, client *Client) {
			if expires {
				client.transport.IdleConnTimeout = 50 * time.Millisecond
			}
			closed := watchCloses(client)
			for range 2 {
				require.NoError(t, client.Do(t.Context(), postTo(t, server.URL, "{}")).Err)
				if !expires {
					server.CloseClientConnections()
				}
				<-closed
			}
			assert.EqualValues(t, 2, server.connections.Load())
		})
	}
}

func TestOneOutageCostsOneUnknownOutcomeOrTwoWhenBusy(t *testing.T) {
	const pooled = 13
	for _, c := range []struct {
		silent  bool
		atWork  time.Duration
		unknown int
	}{{false, 0, 1}, {true, 0, 1}, {false, time.Hour, 2}, {true, time.Hour, 2}} {
		var filling sync.WaitGroup
		filling.Add(pooled)
		var old sync.Map // the connections from before the outage, which die on their next use
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if _, dead := old.Load(r.RemoteAddr); r.URL.Path == "/fill" {
				old.Store(r.RemoteAddr, true)
				filling.Done()
				filling.Wait()
			} else if dead {
				if c.silent {
					<-r.Context().Done()
				}
				panic(http.ErrAbortHandler)
			}
		}))
		t.Cleanup(server.Close)
		client, fill := New(pooled), postTo(t, server.URL+"/fill", "")
		var callers sync.WaitGroup
		for range pooled {
			callers.Go(func() { assert.NoError(t, client.Do(t.Context(), fill).Err) })
		}
		callers.Wait()

		client.atWork = c.atWork
		for range c.unknown {
			first, cancel := context.WithTimeout(t.Context(), time.Second)
			assert.Equal(t, reconcile.Unknown, Failed(client.Do(first, postTo(t, server.URL, "")).Err).Outcome)
			cancel()
		}
		rest, cancel := context.WithTimeout(t.Context(), time.Minute)
		for range pooled {
			assert.NoError(t, client.Do(rest, postTo(t, server.URL, "")).Err)
		}
		cancel()
	}
}

func TestALostReplyLeavesBusyConnectionsOpen(t *testing.T) {
	const pooled = 13
	var filling sync.WaitGroup
	var seen sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		seen.Store(r.RemoteAddr, true)
		if r.URL.Path == "/lose" {
			panic(http.ErrAbortHandler)
		}
		filling.Done()
		filling.Wait()
	}))
	t.Cleanup(server.Close)
	client, request := New(pooled), postTo(t, server.URL, "")
	client.atWork = time.Hour
	fill := func() {
		filling.Add(pooled)
		var callers sync.WaitGroup
		for range pooled {
			callers.Go(func() { assert.NoError(t, client.Do(t.Context(), request).Err) })
		}
		callers.Wait()
	}
	fill()
	for range 2 {
		require.Error(t, client.Do(t.Context(), postTo(t, server.URL+"/lose", "")).Err)
		fill()
	}
	connections := 0
	for range seen.Range {
		connections++
	}
	assert.Equal(t, pooled+2, connections)
}

// script answers every request with the same bytes, and keeps the connection unless hangUp is set.
func script(t *testing.T, reply string, hangUp bool) (address string, connections *atomic.Int32) {
	listener := listen(t)
	connections = new(atomic.Int32)
	answer := func(conn net.Conn) {
		defer conn.Close()
		defer context.AfterFunc(t.Context(), func() { _ = conn.Close() })()
		for reader := bufio.NewReader(conn); ; {
			if _, err := http.ReadRequest(reader); err != nil {
				return
			}
			if _, err := io.WriteString(conn, reply); err != nil || hangUp {
				return
			}
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			connections.Add(1)
			go answer(conn)
		}
	}()
	return "http://" + listener.Addr().String(), connections
}

func TestEveryFramingOfAReply(t *testing.T) {
	const ok, hints = "HTTP/1.1 200 OK\r\n", "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
	for name, c := range map[string]struct {
		reply          string
		hangUp, reused bool
		body, failure  string
	}{
		"a length":              {reply: ok + "Content-Length: 2\r\n\r\nhi", body: "hi", reused: true},
		"no content":            {reply: "HTTP/1.1 204 No Content\r\n\r\n", reused: true},
		"chunks and a trailer":  {reply: ok + "Transfer-Encoding: chunked\r\n\r\n1\r\nh\r\n1\r\ni\r\n0\r\nSum: 1\r\n\r\n", body: "hi", reused: true},
		"hints first":           {reply: "HTTP/1.1 100 Continue\r\n\r\n" + hints + ok + "Content-Length: 2\r\n\r\nhi", body: "hi", reused: true},
		"a long header":         {reply: ok + "Policy: " + strings.Repeat("x", 60<<10) + "\r\nContent-Length: 2\r\n\r\nhi", body: "hi", reused: true},
		"ended by the close":    {reply: "HTTP/1.0 200 OK\r\n\r\nhi", hangUp: true, body: "hi"},
		"asked to close":        {reply: ok + "Connection: close\r\nContent-Length: 2\r\n\r\nhi", body: "hi"},
		"a second reply":        {reply: ok + "Content-Length: 2\r\n\r\nhi" + ok + "Content-Length: 2\r\n\r\nno", body: "hi"},
		"another protocol":      {reply: "HTTP/1.1 101 Switching Protocols\r\n\r\n"},
		"nothing":               {hangUp: true, failure: "the connection broke"},
		"not HTTP":              {reply: "220 mail ready\r\n", failure: "the connection broke"},
		"two lengths":           {reply: ok + "Content-Length: 2\r\nContent-Length: 1\r\n\r\nhi", failure: "the connection broke"},
		"half a header":         {reply: ok, hangUp: true, failure: "the reply was cut off"},
		"no body of its length": {reply: ok + "Content-Length: 2\r\n\r\n", hangUp: true, failure: "the reply was cut off"},
		"no last chunk":         {reply: ok + "Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n", hangUp: true, failure: "the reply was cut off"},
		"too long a header":     {reply: ok + "Policy: " + strings.Repeat("x", MaxHeaderBytes) + "\r\n\r\n", failure: "the reply is too large"},
		"too many hints":        {reply: strings.Repeat(hints, MaxHeaderBytes/10), failure: "the reply is too large"},
		"too long a body":       {reply: ok + "\r\n" + strings.Repeat("x", MaxReplyBytes+1), failure: "the reply is too large"},
	} {
		t.Run(name, func(t *testing.T) {
			address, connections := script(t, c.reply, c.hangUp)
			client := New(1)
			closed := watchCloses(client)
			for range 2 {
				if reply := client.Do(t.Context(), postTo(t, address, "")); c.failure != "" {
					assert.Equal(t, reconcile.Answer{Outcome: reconcile.Unknown, Detail: c.failure}, Failed(reply.Err))
				} else if assert.NoError(t, reply.Err) {
					assert.Equal(t, c.body, string(reply.Body))
				}
				if !c.reused {
					<-closed
				}
			}
			assert.Equal(t, c.reused, connections.Load() == 1)
		})
	}
}

func TestAStrayReplyInsideTLSIsNotTheNextCalls(t *testing.T) {
	body := strings.Repeat("x", 5*readBufferBytes)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if assert.NoError(t, err) {
			defer conn.Close()
			_, _ = fmt.Fprintf(conn, "HTTP/1.1 503 Busy\r\nContent-Length: %d\r\n\r\n%sHTTP/1.1 204 Done\r\n\r\n", len(body), body)
			_, _ = io.Copy(io.Discard, conn)
		}
	}))
	server.TLS = &tls.Config{DynamicRecordSizingDisabled: true}
	server.StartTLS()
	defer server.Close()
	client := trusting(server)
	closed := watchCloses(client)
	for range 2 {
		assert.Equal(t, http.StatusServiceUnavailable, client.Do(t.Context(), postTo(t, server.URL, "")).Status)
		<-closed
	}
}

// Calls that wait for the one connection get it before the Transport has seen what else it holds.
func TestAStrayReplyIsNotThatOfACallThatWaited(t *testing.T) {
	address, _ := script(t, "HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\nHTTP/1.1 204 Done\r\n\r\n", false)
	client, request := New(1), postTo(t, address, "")
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 50 {
				assert.NotEqual(t, http.StatusNoContent, client.Do(t.Context(), request).Status)
			}
		})
	}
	callers.Wait()
}

func TestAReplyThatCameTooLateIsNotTheNextCalls(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	gaveUp := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/first" {
			giveUp()
			<-gaveUp
		}
		_, _ = io.WriteString(w, r.URL.Path)
	}))
	defer server.Close()
	client := New(1)
	first := client.Do(ctx, postTo(t, server.URL+"/first", ""))
	close(gaveUp)
	assert.Equal(t, reconcile.Answer{Outcome: reconcile.Unknown, Detail: "interrupted"}, Failed(first.Err))
	assert.Equal(t, "/second", string(client.Do(t.Context(), postTo(t, server.URL+"/second", "")).Body))
	assert.Equal(t, reconcile.NotSent, Failed(client.Do(ctx, postTo(t, server.URL+"/third", "")).Err).Outcome)
}

func TestBytesPastAReplyStayOutOfTheLog(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(WithoutReplies(&logged))
	address, _ := script(t, "HTTP/1.1 204 No Content\r\n\r\nAnn Lee", false)
	client := New(1)
	closed := watchCloses(client)
	require.NoError(t, client.Do(t.Context(), postTo(t, address, "")).Err)
	<-closed
	log.Print("another line")
	assert.NotContains(t, logged.String(), "Ann Lee")
	assert.Contains(t, logged.String(), "another line")
}
