package main

import (
	"os"
	"runtime"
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
