package statement

import (
	"os"

	"golang.org/x/sys/unix"
)

// writeBehind sends a file's new bytes to the disk, once those before them have arrived.
func writeBehind(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WAIT_BEFORE|unix.SYNC_FILE_RANGE_WRITE) // reading does not depend on it
}
