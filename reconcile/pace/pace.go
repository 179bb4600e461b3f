// Package pace lets checkouts go ahead of a long computation.
package pace

import (
	"runtime"
	"time"
)

const (
	// stint is how long a job computes before it lets checkouts go first. Left alone,
	// Go's scheduler and the kernel's each give it milliseconds, and a checkout wakes a dozen times.
	stint = 100 * time.Microsecond
	// stepsPerLook spares most steps a look at the clock.
	stepsPerLook = 16
)

// A Pacer gives way to other work all through a long job. That costs nothing if there is none.
type Pacer struct {
	steps   int
	gaveWay time.Time
}

// Step is called for each small piece of the job.
func (p *Pacer) Step() {
	if p.steps++; p.steps%stepsPerLook == 0 && time.Since(p.gaveWay) >= stint {
		runtime.Gosched()
		yieldProcessor()
		p.gaveWay = time.Now()
	}
}
