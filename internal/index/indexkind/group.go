package indexkind

// GroupByLabel is a stable counting sort. It copies values to dst in the order of
// their labels, which are below n. Those of label i are dst[starts[i]:starts[i+1]].
func GroupByLabel[T any](dst, values []T, labels []uint32, n int) (starts []uint32) {
	next := make([]uint32, n+2)
	for _, label := range labels {
		next[label+2]++
	}
	for i := 2; i < len(next); i++ {
		next[i] += next[i-1]
	}
	for i, label := range labels {
		dst[next[label+1]] = values[i]
		next[label+1]++
	}
	return next[:n+1]
}
