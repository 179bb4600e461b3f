package reconcile

import (
	"math"
	"time"
)

// An Instant is a moment in Unix milliseconds, as it is stored. Zero means "not set".
type Instant int64

// Never is later than every real moment.
const Never Instant = math.MaxInt64 / 2

// InstantOf converts t. The zero time gives the zero Instant.
func InstantOf(t time.Time) Instant {
	if t.IsZero() {
		return 0
	}
	return Instant(t.UnixMilli())
}

// Now reads the clock.
func Now() Instant { return InstantOf(time.Now()) }

// Time converts i to UTC. The zero Instant gives the zero time.
func (i Instant) Time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(i)).UTC()
}

// Add returns the moment d after i.
func (i Instant) Add(d time.Duration) Instant { return i + Instant(d.Milliseconds()) }

// Sub returns the time from earlier to i.
func (i Instant) Sub(earlier Instant) time.Duration {
	return time.Duration(i-earlier) * time.Millisecond
}
