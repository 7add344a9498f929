package runner

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
)

// localPrism starts this process's prism job server, and returns its address.
//
// Prism listens on every interface, has no authentication, and runs any command
// that a job names. It has no setting for its address, so its socket is tied to
// the loopback device once it exists.
var localPrism = sync.OnceValues(func() (endpoint string, err error) {
	if err := canConfine(); err != nil {
		return "", fmt.Errorf("prism's job server cannot be kept from other hosts, so use the direct runner: %w", err)
	}
	port, err := freePort()
	if err != nil {
		return "", err
	}
	defer func() {
		if cause := recover(); cause != nil { // how prism reports a port that was taken meanwhile
			err = fmt.Errorf("cannot start prism: %v", cause)
		}
	}()
	if _, err := prism.CreateJobServer(context.Background(), prism.Options{Port: port}); err != nil {
		return "", fmt.Errorf("cannot start prism: %w", err)
	}
	if err := confine(port); err != nil {
		return "", fmt.Errorf("cannot tie prism's job server to loopback: %w", err)
	}
	return fmt.Sprintf("localhost:%d", port), nil
})

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "localhost:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
