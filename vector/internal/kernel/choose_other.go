//go:build !amd64 || purego

package kernel

func distance(a, b []float32) float32 { return distancePlain[float32](a, b) }

func dot(a, b []float32) float32 { return dotPlain[float32](a, b) }

func accumulate(sums []float64, x []float32) { accumulatePlain(sums, x) }

func pack(tile, rows []float32, n, stride int, f frame) { packPlain(tile, rows, n, stride, f) }

func nearest(tile, packed []float32, out *scores) { nearestPlain(tile, packed, out) }
