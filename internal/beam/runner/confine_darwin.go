package runner

import (
	"net"

	"golang.org/x/sys/unix"
)

func bindToLoopback(fd int, ipv6 bool) error {
	loopback, err := net.InterfaceByName("lo0")
	if err != nil {
		return err
	}
	if ipv6 {
		return unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_BOUND_IF, loopback.Index)
	}
	return unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_BOUND_IF, loopback.Index)
}
