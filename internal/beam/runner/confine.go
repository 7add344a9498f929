//go:build linux || darwin

package runner

import (
	"errors"
	"net/netip"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// canConfine tries on a spare socket, so that no server is opened in vain.
func canConfine() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	return errors.Join(bindToLoopback(fd, false), unix.Close(fd))
}

// confine ties this process's listener on a port to the loopback device, and
// cuts off anyone from elsewhere who got in before that.
func confine(port int) error {
	found := false
	err := eachSocket(port, func(fd int, local netip.Addr) error {
		if !local.IsUnspecified() {
			return nil
		}
		found = true
		err := bindToLoopback(fd, local.Is6())
		if err != nil {
			_ = unix.Shutdown(fd, unix.SHUT_RDWR)
		}
		return err
	})
	if err != nil {
		return err
	}
	if !found {
		return errors.New("its socket was not found")
	}
	return eachSocket(port, func(fd int, _ netip.Addr) error {
		if peer, err := unix.Getpeername(fd); err == nil && !addressOf(peer).Addr().IsLoopback() {
			return unix.Shutdown(fd, unix.SHUT_RDWR)
		}
		return nil
	})
}

// eachSocket visits this process's sockets that have the given local port.
func eachSocket(port int, visit func(fd int, local netip.Addr) error) error {
	entries, err := os.ReadDir("/dev/fd")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if local, err := unix.Getsockname(fd); err == nil && int(addressOf(local).Port()) == port {
			if err := visit(fd, addressOf(local).Addr()); err != nil {
				return err
			}
		}
	}
	return nil
}

func addressOf(address unix.Sockaddr) netip.AddrPort {
	switch a := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr).Unmap(), uint16(a.Port))
	}
	return netip.AddrPort{}
}
