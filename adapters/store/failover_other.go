//go:build !linux

package store

import "syscall"

// limitSilence leaves it to keepalives, and to the system's own limit on resending.
func limitSilence(string, string, syscall.RawConn) error { return nil }
