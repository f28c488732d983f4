package filewatch

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// hasWriter reports whether a program has the file open for writing. The first
// part of a file may be valid by itself, and only this tells a slow writer from one
// that has finished. Linux refuses a read lease on such a file, if we own it.
func hasWriter(file *os.File) bool {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		// Closing the file would end the lease too, but writers should not wait for our read.
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	}
	return errors.Is(err, unix.EAGAIN)
}
