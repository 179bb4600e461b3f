//go:build unix

package httpcall

import (
	"errors"
	"net"
	"syscall"
)

// nothingToRead reports whether a read would have to wait. If not, the socket is of no more use.
func nothingToRead(socket *net.TCPConn) (nothing bool) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	err = raw.Control(func(descriptor uintptr) {
		_, err := syscall.Read(int(descriptor), make([]byte, 1))
		nothing = errors.Is(err, syscall.EAGAIN)
	})
	return err == nil && nothing
}
