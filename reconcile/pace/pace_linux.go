package pace

import "golang.org/x/sys/unix"

// yieldProcessor lets the threads run that wait for this processor, whichever program's they are.
func yieldProcessor() {
	_, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // it cannot fail
}
