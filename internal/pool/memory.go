package pool

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// assumedMemory is used where the system does not say.
const assumedMemory = 8 << 30

// availableMemory returns the machine's memory, or its container's limit.
var availableMemory = sync.OnceValue(func() int64 {
	memory := int64(assumedMemory)
	info, _ := os.ReadFile("/proc/meminfo")
	if match := regexp.MustCompile(`MemTotal:\s+(\d+) kB`).FindSubmatch(info); match != nil {
		kilobytes, _ := strconv.ParseInt(string(match[1]), 10, 64)
		memory = kilobytes << 10
	}
	for _, name := range cgroupLimitFiles() {
		text, _ := os.ReadFile(name)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			memory = min(memory, limit)
		}
	}
	return memory
})

func cgroupLimitFiles() []string {
	files := []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		if group, ok := strings.CutPrefix(strings.TrimSpace(line), "0::"); ok {
			files = append(files, "/sys/fs/cgroup"+group+"/memory.max")
		}
	}
	return files
}
