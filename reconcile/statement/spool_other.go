//go:build !linux

package statement

import "os"

// Other systems have no such calls, and decide for themselves.

func yieldProcessor() {}

func writeBehind(*os.File) {}
