package pool

import (
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// assumedMemory is used where the system does not say.
const assumedMemory = 8 << 30

// availableMemory returns the machine's memory, or its container's limit.
var availableMemory = sync.OnceValue(func() int64 { return least(memlimit.FromSystem, memlimit.FromCgroup) })

func least(machine, container memlimit.Provider) int64 {
	memory, err := machine()
	if err != nil {
		memory = assumedMemory
	}
	if limit, err := container(); err == nil {
		memory = min(memory, limit)
	}
	return int64(memory)
}
