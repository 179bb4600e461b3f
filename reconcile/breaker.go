package reconcile

import (
	"slices"
	"sync"
	"time"
)

const (
	// tripAfter is how many different orders must fail in a row to open a breaker. One bad order
	// never does, however often it fails.
	tripAfter = 5
	// The pause between probes is this share of the outage so far, so that a recovery is noticed
	// at most that much later, and a long outage costs few calls.
	probeShare    = 20
	minProbePause = 50 * time.Millisecond
	// firstWindow is how many parked orders are let out at once after an outage. Each success adds one.
	firstWindow = 4
	maxWindow   = 1 << 16
	// recentMinutes is the span of RouteHealth.Recent.
	recentMinutes = 5
)

// A breaker watches one route in this process.
type breaker struct {
	mu       sync.Mutex
	holdback Holdback
	// failing has the orders of the current run of failures, which began at since.
	failing []string
	since   Instant
	// A parked order probes at nextProbe. An order that has had no trouble may at nextFresh, which
	// only the failure of such an order puts off: a few bad orders cannot keep the route shut.
	nextProbe, nextFresh Instant
	// window is how many parked orders may be out at once, and out is how many are.
	window, out int

	total   CallCounts
	minutes [recentMinutes]minuteCounts
}

type minuteCounts struct {
	minute Instant
	CallCounts
}

func newBreaker() *breaker { return &breaker{window: firstWindow} }

// holdbackFor says whether the route takes a call now.
func (b *breaker) holdbackFor(fresh bool, now Instant) Holdback {
	b.mu.Lock()
	defer b.mu.Unlock()
	if fresh && now >= b.nextFresh {
		return ""
	}
	return b.holdback
}

// admit notes that a call is about to be recorded. If the breaker is open, that call is a probe.
func (b *breaker) admit(fresh bool, now Instant, most time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.holdback != "" && fresh {
		b.nextFresh = max(b.nextFresh, now.Add(b.probePause(now, most)))
	}
}

func (b *breaker) probePause(now Instant, most time.Duration) time.Duration {
	return min(max(now.Sub(b.since)/probeShare, minProbePause), most)
}

// allowance says how many parked orders may be let out now, and whether that one is a probe. If
// none may, next is when to ask again, or zero if that is when some come back.
func (b *breaker) allowance(now Instant, most time.Duration, hurry bool) (orders int, probe bool, next Instant) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.holdback == "":
		return b.window - b.out, false, 0
	case now < b.nextProbe && !hurry:
		return 0, false, b.nextProbe
	default:
		b.nextProbe = max(b.nextProbe, now.Add(b.probePause(now, most)))
		return 1, true, b.nextProbe
	}
}

func (b *breaker) letOut(orders int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.out += orders
}

// An attempt is one finished call, as a breaker needs to know it.
type attempt struct {
	orderID string
	fresh   bool
	answer  *Answer
	took    time.Duration
	at      Instant
}

// record counts a call, and returns the breaker's state before and after.
func (b *breaker) record(a attempt, most time.Duration) (was, is Holdback) {
	b.mu.Lock()
	defer b.mu.Unlock()
	minute := a.at / Instant(time.Minute.Milliseconds())
	recent := &b.minutes[minute%recentMinutes]
	if recent.minute != minute {
		*recent = minuteCounts{minute: minute}
	}
	counted := countOf(a.answer.Outcome, a.took)
	recent.add(counted)
	b.total.add(counted)

	was = b.holdback
	if counted.Blocked+counted.Unknown == 0 {
		b.holdback, b.failing, b.window = "", b.failing[:0], min(b.window+1, maxWindow)
		return was, ""
	}
	if len(b.failing) == 0 {
		b.since = a.at
	}
	if len(b.failing) < tripAfter && !slices.Contains(b.failing, a.orderID) {
		b.failing = append(b.failing, a.orderID)
	}
	if len(b.failing) == tripAfter {
		b.holdback, b.window = holdbackOf(a.answer.Refusal), firstWindow
		b.nextProbe = a.at.Add(max(b.probePause(a.at, most), min(a.answer.RetryAfter, maxRetryAfter)))
		if a.fresh || b.holdback != HeldDown {
			b.nextFresh = b.nextProbe
		}
	}
	return was, b.holdback
}

func holdbackOf(refusal Refusal) Holdback {
	switch refusal {
	case BadCredentials:
		return HeldCredentials
	case Throttled:
		return HeldThrottled
	default:
		return HeldDown
	}
}

func countOf(outcome Outcome, took time.Duration) CallCounts {
	counts := CallCounts{Time: took}
	switch outcome {
	case Done, InProgress:
		counts.Done = 1
	case Refused, NotFound:
		counts.Refused = 1
	case Blocked:
		counts.Blocked = 1
	default:
		counts.Unknown = 1
	}
	return counts
}

func (c *CallCounts) add(other CallCounts) {
	c.Done += other.Done
	c.Refused += other.Refused
	c.Blocked += other.Blocked
	c.Unknown += other.Unknown
	c.Time += other.Time
}

func (b *breaker) health(now Instant) RouteHealth {
	b.mu.Lock()
	defer b.mu.Unlock()
	health := RouteHealth{Holdback: b.holdback, Total: b.total}
	if b.holdback != "" {
		health.Since, health.NextProbe = b.since, max(b.nextProbe, now)
	}
	for _, recent := range b.minutes {
		if now/Instant(time.Minute.Milliseconds())-recent.minute < recentMinutes {
			health.Recent.add(recent.CallCounts)
		}
	}
	return health
}
