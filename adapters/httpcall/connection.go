package httpcall

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// idleTimeout is shorter than the 60 s after which common load balancers close an idle
	// connection: a request that races with that close has an unknown outcome.
	idleTimeout = 45 * time.Second
	// atWork is how lately a connection must have been used for its failure alone to say little of the others.
	atWork = time.Second
	// connectTimeout ends a dial or a handshake that outlives the call which began it.
	connectTimeout = 30 * time.Second
	// There may be thousands of connections, so their buffers are small. A notification still takes one write.
	readBufferBytes, writeBufferBytes = 1 << 10, 2 << 10
)

var (
	errProxy  = errors.New("the proxy made no tunnel")
	errReplay = errors.New("the connection broke, and the request is not sent again")
	errStray  = errors.New("the reply came before its request")
)

func (c *Client) newTransport(concurrency int) *http.Transport {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Transport{
		Protocols: &protocols, Proxy: c.route, DialContext: dial, TLSHandshakeTimeout: connectTimeout,
		MaxConnsPerHost: concurrency, MaxIdleConnsPerHost: concurrency, IdleConnTimeout: idleTimeout,
		ReadBufferSize: readBufferBytes, WriteBufferSize: writeBufferBytes, MaxResponseHeaderBytes: MaxHeaderBytes,
		DisableCompression: true,
	}
}

// route is the Transport's Proxy hook. It runs before each try, which makes it the place to refuse a second.
// By itself the Transport would repeat a request with no body, if that is a GET or has an
// Idempotency-Key. Only https goes through a proxy, which then cannot repeat a request either.
func (c *Client) route(req *http.Request) (*url.URL, error) {
	try := req.Context().Value(attemptKey{}).(*attempt)
	if try.socket != nil {
		return nil, errReplay
	}
	if req.URL.Scheme != "https" {
		return nil, nil
	}
	proxy, err := c.proxyFor(req)
	if err != nil || proxy != nil && !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, proxy.Scheme) {
		return nil, errProxy
	}
	try.proxied = proxy != nil
	return proxy, nil
}

// A socket counts its reads.
type socket struct {
	net.Conn
	reads atomic.Int64
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &socket{Conn: conn}, nil
}

func (s *socket) Read(p []byte) (int, error) {
	defer s.reads.Add(1)
	return s.Conn.Read(p)
}

// An attempt is what the Transport tells of one call.
type attempt struct {
	proxied, reused bool
	idle            time.Duration
	// socket is nil until the call has a connection. From then on it may have been sent.
	socket      *socket
	readsBefore int64
	stray       atomic.Bool
}

type attemptKey struct{}

func (a *attempt) watch(ctx context.Context) context.Context {
	trace := &httptrace.ClientTrace{GotConn: a.gotConn, GotFirstResponseByte: a.gotReply}
	return httptrace.WithClientTrace(context.WithValue(ctx, attemptKey{}, a), trace)
}

func (a *attempt) gotConn(info httptrace.GotConnInfo) {
	conn := info.Conn
	for secured, ok := conn.(*tls.Conn); ok; secured, ok = conn.(*tls.Conn) {
		conn = secured.NetConn()
	}
	a.socket, a.reused, a.idle = conn.(*socket), info.Reused, info.IdleTime
	a.readsBefore = a.socket.reads.Load()
}

// gotReply notices a reply that was in the buffer all along: a second one to the call before. The
// Transport drops such a connection only if it looks before the next call takes it.
func (a *attempt) gotReply() {
	if a.socket.reads.Load() == a.readsBefore {
		a.stray.Store(true)
		_ = a.socket.Close()
	}
}
