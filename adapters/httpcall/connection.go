package httpcall

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"time"
)

// Calls are small, and there may be thousands of connections.
const bufferBytes = 1 << 10

// A connection carries one call at a time, on the caller's goroutine.
type connection struct {
	// socket is under TLS, if there is any.
	socket *net.TCPConn
	// budget is what the part of a reply that is being read may still take from the wire.
	budget io.LimitedReader
	reader *bufio.Reader
	writer *bufio.Writer
	// expiry closes the connection while it waits in a pool.
	expiry *time.Timer
}

func newConnection(socket *net.TCPConn, stream net.Conn) *connection {
	c := &connection{socket: socket, budget: io.LimitedReader{R: stream}, writer: bufio.NewWriterSize(stream, bufferBytes)}
	c.reader = bufio.NewReaderSize(&c.budget, bufferBytes)
	return c
}

func (c *connection) close() { _ = c.socket.Close() }

// exchange sends a request and reads its reply. The end of ctx closes the connection.
func (c *connection) exchange(ctx context.Context, req *http.Request) (reply Reply, reusable bool) {
	stop := context.AfterFunc(ctx, c.close)
	res, err := c.ask(req) //nolint:bodyclose // read to its end, or the socket is closed
	if err == nil {
		reply = Reply{Status: res.StatusCode, Header: res.Header}
		reply.Body, err = c.readBody(res)
	}
	if intact := stop(); err == nil {
		return reply, intact && !res.Close && res.StatusCode != http.StatusSwitchingProtocols
	}
	reply.Err = cmp.Or(ctx.Err(), err)
	return reply, false
}

// ask sends a request, and reads the header of its reply, past any that are only informational.
func (c *connection) ask(req *http.Request) (*http.Response, error) {
	if err := req.Write(c.writer); err != nil {
		return nil, err
	}
	if err := c.writer.Flush(); err != nil {
		return nil, err
	}
	c.budget.N = MaxHeaderBytes
	if _, err := c.reader.Peek(1); err != nil {
		return nil, err
	}
	for {
		res, err := http.ReadResponse(c.reader, req)
		if err != nil && c.budget.N == 0 {
			return nil, &http.MaxBytesError{Limit: MaxHeaderBytes}
		}
		if err != nil || res.StatusCode >= http.StatusOK || res.StatusCode == http.StatusSwitchingProtocols {
			return res, err
		}
	}
}

func (c *connection) readBody(res *http.Response) ([]byte, error) {
	c.budget.N = 8 * MaxReplyBytes // room for the framing of the smallest chunks
	if res.ContentLength < 0 || res.ContentLength > MaxReplyBytes {
		return io.ReadAll(http.MaxBytesReader(nil, res.Body, MaxReplyBytes))
	}
	body := make([]byte, res.ContentLength)
	_, err := io.ReadFull(res.Body, body)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return body, err
}

// silent reports whether the other side has neither closed nor written to an idle connection. A
// call into a closed one would end unknown for no reason, and stray bytes would pass for its reply.
func (c *connection) silent() bool {
	// Past its deadline, a read finds what is in our buffer and that of TLS, and leaves the socket alone.
	c.budget.N = 1
	_ = c.socket.SetReadDeadline(time.Unix(1, 0))
	_, err := c.reader.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded) && c.socket.SetReadDeadline(time.Time{}) == nil && nothingToRead(c.socket)
}
