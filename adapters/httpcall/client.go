// Package httpcall is how the adapters call out: one try per call, no redirects, bounded replies,
// and error texts that are safe to store and show.
//
// It speaks HTTP/1.1 through net/http's writer and parser, but not through its Transport. That
// resends some requests by itself, does not tell whether a failed one went out, and spends two
// goroutines on each connection, which with slow providers is a quarter of the server's time.
package httpcall

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// The limits of one reply. A reply past them is an unknown outcome.
const (
	MaxReplyBytes  = 1 << 20
	MaxHeaderBytes = 64 << 10
)

var errNotSent = errors.New("not sent")

// A Client calls one destination.
type Client struct {
	dialer dialer
	idle   pool
}

// New returns a client that keeps a connection for each of concurrency calls in flight.
func New(concurrency int) *Client {
	return &Client{dialer{proxyFor: http.ProxyFromEnvironment}, pool{size: concurrency, waiting: map[origin][]*connection{}}}
}

// A Request is only read, so calls may share its URL and Header.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte
}

// Do sends r at most once, and reads the whole reply, within the context's deadline.
func (c *Client) Do(ctx context.Context, r Request) Reply {
	req := http.Request{Method: r.Method, URL: r.URL, Header: r.Header, ContentLength: int64(len(r.Body))}
	if len(r.Body) > 0 {
		req.Body = io.NopCloser(bytes.NewReader(r.Body))
	}
	if user := r.URL.User; user != nil && r.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		req.Header = r.Header.Clone()
		req.SetBasicAuth(user.Username(), password)
	}
	return c.send(ctx, &req)
}

func (c *Client) send(ctx context.Context, req *http.Request) Reply {
	to := origin{req.URL.Scheme, req.URL.Host}
	conn, err := c.connect(ctx, to)
	if err != nil {
		return Reply{Err: fmt.Errorf("%w: %w", errNotSent, err)}
	}
	reply, reusable := conn.exchange(ctx, req)
	if !reusable || !c.idle.put(to, conn) {
		conn.close()
	}
	return reply
}

func (c *Client) connect(ctx context.Context, to origin) (*connection, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if conn := c.idle.take(to); conn != nil {
		return conn, nil
	}
	conn, err := c.dialer.dial(ctx, to)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return conn, nil
}

// HTTPClient returns c for a library that wants an [http.Client]. Give its errors to [Failed].
func (c *Client) HTTPClient() *http.Client {
	return &http.Client{
		Transport:     c,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// RoundTrip is [Client.Do] for an [http.Client]. A reply that broke off fails when its body is read.
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close()
	}
	reply := c.send(req.Context(), req)
	if reply.Status == 0 {
		return nil, reply.Err
	}
	body := io.MultiReader(bytes.NewReader(reply.Body), ending{cmp.Or(reply.Err, io.EOF)})
	return &http.Response{StatusCode: reply.Status, Header: reply.Header, ContentLength: -1, Body: io.NopCloser(body), Request: req}, nil
}

type ending struct{ err error }

func (e ending) Read([]byte) (int, error) { return 0, e.err }

// JSONHeader returns a new header for requests that send and accept JSON.
func JSONHeader() http.Header {
	return http.Header{"Content-Type": jsonType, "Accept": jsonType, "User-Agent": userAgent}
}

var jsonType, userAgent = []string{"application/json"}, []string{"unstuck"}
