package child

import "syscall"

// attributes also give the child a process group of its own. Ctrl-C then reaches the
// parent alone, which may need the child to clean up.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
