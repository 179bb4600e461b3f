//go:build !linux

package statement

import "os"

// writeBehind leaves it to the system.
func writeBehind(*os.File) {}
