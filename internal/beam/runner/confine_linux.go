package runner

import "golang.org/x/sys/unix"

func bindToLoopback(fd int, _ bool) error { return unix.BindToDevice(fd, "lo") }
