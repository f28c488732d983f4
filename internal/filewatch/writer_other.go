//go:build !linux

package filewatch

import "os"

// hasWriter cannot tell on this system, where only settleTime guards against a half-written file.
func hasWriter(*os.File) bool { return false }
