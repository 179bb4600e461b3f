//go:build !linux

package pace

// yieldProcessor leaves it to the system.
func yieldProcessor() {}
