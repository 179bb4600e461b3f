//go:build !unix

package httpcall

import "net"

// nothingToRead cannot tell here, so each call gets a new connection.
func nothingToRead(*net.TCPConn) bool { return false }
