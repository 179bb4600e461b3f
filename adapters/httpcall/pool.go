package httpcall

import (
	"sync"
	"time"
)

// idleTimeout is shorter than the 60 s after which common load balancers close an idle
// connection: a request that races with that close has an unknown outcome.
const idleTimeout = 45 * time.Second

// An origin is the part of a URL that a connection is made to.
type origin struct{ scheme, host string }

// A pool keeps idle connections, and gives out the latest first, so that spare ones expire.
type pool struct {
	size    int
	mu      sync.Mutex
	waiting map[origin][]*connection
}

// put reports whether there was room.
func (p *pool) put(to origin, conn *connection) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiting[to]) >= p.size {
		return false
	}
	if conn.expiry == nil {
		conn.expiry = time.AfterFunc(idleTimeout, conn.close)
	} else {
		conn.expiry.Reset(idleTimeout)
	}
	p.waiting[to] = append(p.waiting[to], conn)
	return true
}

// take returns a connection that is still open, or nil.
func (p *pool) take(to origin) *connection {
	for {
		conn := p.pop(to)
		if conn == nil || conn.expiry.Stop() && conn.silent() {
			return conn
		}
		conn.close()
	}
}

func (p *pool) pop(to origin) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	waiting := p.waiting[to]
	if len(waiting) == 0 {
		return nil
	}
	last := len(waiting) - 1
	conn := waiting[last]
	waiting[last], p.waiting[to] = nil, waiting[:last]
	return conn
}
