// Package version says which build of Allot is running.
package version

import "runtime/debug"

// release is set by the linker in `make dist`, which may run outside a git checkout.
var release string

// String returns the version of this build: that of its release archive, or else
// the one that the go command derived from the module or the checkout.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
