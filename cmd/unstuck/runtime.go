package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// headroom is never touched, so it takes no memory. It keeps the collector from running hundreds
// of times a second on a heap of a few megabytes, where a higher GOGC would also bloat a large one.
var headroom []byte //nolint:unused // being allocated is its use

// fewestThreads leaves one for the goroutine that commits. It blocks on the disk many times a
// batch, and on two threads it would queue behind the very saves that wait for it.
const fewestThreads = 3

func tuneRuntime() {
	headroom = make([]byte, 24<<20)
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) == fewestThreads-1 {
		runtime.GOMAXPROCS(fewestThreads)
	}
}

const (
	shrinkEvery = 10 * time.Second
	// idleAllocations is the most bytes that a server with no traffic allocates in that time.
	idleAllocations = 2 << 20
)

// shrinkWhenIdle returns a job that gives a quiet server's spare memory back. The headroom would
// otherwise keep it, and let garbage pile up for minutes.
func shrinkWhenIdle() func(context.Context) error {
	var before uint64
	return func(context.Context) error {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		allocated := sample[0].Value.Uint64()
		if allocated-before < idleAllocations {
			debug.FreeOSMemory()
		}
		before = allocated
		return nil
	}
}
