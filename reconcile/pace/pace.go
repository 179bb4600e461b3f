package statement

import (
	"runtime"
	"time"
)

const (
	// stint is how long an import or a match computes before it lets checkouts go first. Left alone,
	// Go's scheduler and the kernel's each give it milliseconds, and a checkout wakes a dozen times.
	stint = 100 * time.Microsecond
	// stepsPerLook spares most steps a look at the clock.
	stepsPerLook = 16
)

// A pacer gives way to other work all through a long job. That costs nothing if there is none.
type pacer struct {
	steps   int
	gaveWay time.Time
}

func (p *pacer) step() {
	if p.steps++; p.steps%stepsPerLook == 0 && time.Since(p.gaveWay) >= stint {
		runtime.Gosched()
		yieldProcessor()
		p.gaveWay = time.Now()
	}
}
