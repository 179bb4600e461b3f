package web

import (
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

// An impatientListener limits the open connections, and each write on them. A reply as a whole has
// no limit: a long export goes through, and a client that stops reading is dropped.
type impatientListener struct {
	net.Listener
	sockets  *socketListener
	patience time.Duration
}

func newListener(listener net.Listener, config Config) net.Listener {
	sockets := &socketListener{Listener: listener}
	return impatientListener{netutil.LimitListener(sockets, config.MaxConnections), sockets, config.ClientTimeout}
}

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &impatientConn{conn, l.sockets.latest, l.patience}, nil
}

// A socketListener keeps the connection that it accepted last, since the limit's wrapper hides its
// CloseWrite. A server accepts one at a time.
type socketListener struct {
	net.Listener
	latest net.Conn
}

func (l *socketListener) Accept() (conn net.Conn, err error) {
	l.latest, err = l.Listener.Accept()
	return l.latest, err
}

type impatientConn struct {
	net.Conn
	socket   net.Conn
	patience time.Duration
}

func (c *impatientConn) Write(data []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.patience)); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *impatientConn) CloseWrite() error {
	if tcp, ok := c.socket.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

// silentConnections are those that have yet to send a request. Browsers open them ahead of need,
// and a shutdown would wait five seconds for each.
type silentConnections struct{ set sync.Map }

func (s *silentConnections) track(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		s.set.Store(conn, nil)
	} else if state != http.StateIdle {
		s.set.Delete(conn)
	}
}

func (s *silentConnections) close() {
	for conn := range s.set.Range {
		_ = conn.(net.Conn).Close()
	}
}
