package store

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// limitSilence bounds the wait for sent data to be acknowledged, during which no keepalive goes out.
func limitSilence(_, _ string, conn syscall.RawConn) error {
	return conn.Control(func(socket uintptr) {
		// A Unix socket has no such option, and needs none.
		_ = unix.SetsockoptInt(int(socket), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(postgresSilence.Milliseconds()))
	})
}
