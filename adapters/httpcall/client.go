// Package httpcall is the HTTP plumbing that the adapters share: one try per call, no redirects,
// bounded replies, and error texts that are safe to store and show.
package httpcall

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"time"
)

// The limits of one reply. A reply past them is an unknown outcome.
const (
	MaxReplyBytes  = 1 << 20
	MaxHeaderBytes = 64 << 10
)

const (
	// A connection attempt outlives the call that began it, so it needs a limit of its own.
	connectTimeout = 30 * time.Second
	// Shorter than the 60 s after which common load balancers close an idle connection: a request
	// that races with that close has an unknown outcome.
	idleTimeout = 45 * time.Second
)

var errNotSent = errors.New("not sent")

// A Client calls one destination. It is an [http.RoundTripper].
type Client struct{ transport *http.Transport }

// New returns a client that keeps a connection for each of concurrency calls in flight.
func New(concurrency int) *Client {
	// HTTP/2 replays requests after some stream errors, and one dead connection fails every call.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &Client{&http.Transport{
		Protocols:              &protocols,
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:    connectTimeout,
		MaxIdleConnsPerHost:    concurrency,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: MaxHeaderBytes,
		// Calls are small, and there may be thousands of connections.
		ReadBufferSize: 1 << 10, WriteBufferSize: 1 << 10,
		DisableCompression: true,
	}}
}

// HTTPClient returns c for a library that wants an [http.Client]. Give its errors to [Failed].
func (c *Client) HTTPClient() *http.Client {
	return &http.Client{
		Transport:     c,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// CloseIdleConnections closes the connections that no call is using.
func (c *Client) CloseIdleConnections() { c.transport.CloseIdleConnections() }

// RoundTrip sends a changing request at most once. Reading the reply fails past [MaxReplyBytes].
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) {
	return c.send(req.Context(), req)
}

func (c *Client) send(ctx context.Context, req *http.Request) (*http.Response, error) {
	// net/http asks for another connection only if nothing was written to the first, or the
	// request changes nothing. So without a connection in hand, nothing was sent.
	connected := false
	req = req.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected = false },
		GotConn: func(httptrace.GotConnInfo) { connected = true },
	}))
	req.Header = withoutReplay(req.Header)
	res, err := c.transport.RoundTrip(req)
	if err != nil {
		if !connected {
			err = fmt.Errorf("%w: %w", errNotSent, err)
		}
		return nil, err
	}
	if res.ContentLength < 0 || res.ContentLength > MaxReplyBytes {
		res.Body = http.MaxBytesReader(nil, res.Body, MaxReplyBytes)
	}
	return res, nil
}

// withoutReplay spells the idempotency headers in lower case. To a server that is the same, but
// net/http takes the usual spelling as leave to resend a request whose connection broke.
func withoutReplay(header http.Header) http.Header {
	for _, name := range [...]string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := header[name]; ok {
			header = header.Clone()
			delete(header, name)
			header[strings.ToLower(name)] = values
		}
	}
	return header
}

// A Request is only read, so calls may share its URL and Header.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte
}

// Do sends r and reads the whole reply, within the context's deadline.
func (c *Client) Do(ctx context.Context, r Request) Reply {
	req := http.Request{Method: r.Method, URL: r.URL, Header: r.Header, ContentLength: int64(len(r.Body))}
	if body := r.Body; len(body) > 0 {
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		req.Body = io.NopCloser(bytes.NewReader(body))
	}
	if user := r.URL.User; user != nil && r.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		req.Header = r.Header.Clone()
		req.SetBasicAuth(user.Username(), password)
	}
	res, err := c.send(ctx, &req)
	if err != nil {
		return Reply{Err: err}
	}
	defer res.Body.Close()
	reply := Reply{Status: res.StatusCode, Header: res.Header}
	if res.ContentLength >= 0 && res.ContentLength <= MaxReplyBytes {
		reply.Body = make([]byte, res.ContentLength)
		_, reply.Err = io.ReadFull(res.Body, reply.Body)
	} else {
		reply.Body, reply.Err = io.ReadAll(res.Body)
	}
	return reply
}

// JSONHeader returns a new header for requests that send and accept JSON.
func JSONHeader() http.Header {
	return http.Header{"Content-Type": jsonType, "Accept": jsonType, "User-Agent": userAgent}
}

var jsonType, userAgent = []string{"application/json"}, []string{"unstuck"}
