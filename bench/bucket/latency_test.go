// Package bucket measures builds in a bucket. The stores suite of `make bench` runs it.
package bucket

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/testutil/objectstore"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

type costs struct {
	Seconds      float64 `json:"seconds"`
	Requests     int64   `json:"requests"`
	BytesRead    int64   `json:"bytes_read"`
	BytesWritten int64   `json:"bytes_written"`
}

// BenchmarkLatency indexes the column "key" of the table that
// LANCEBEAM_BENCH_TABLE names, through a proxy with and without a delay.
func BenchmarkLatency(b *testing.B) {
	table := os.Getenv("LANCEBEAM_BENCH_TABLE")
	require.NotEmpty(b, table, "run this with `make bench BENCH=stores`")
	name, start := "moto", objectstore.S3
	if os.Getenv("LANCEBEAM_TEST_WEED") != "" {
		name, start = "SeaweedFS", objectstore.SeaweedFS
	}
	bucket := start(b)
	upload(b, store.Path{Key: table}, bucket.Path(b).Join("t.lance"))
	var delay atomic.Int64
	bucket.Options["aws_endpoint"] = delayingProxy(b, bucket.Options["aws_endpoint"], &delay)

	delays := []time.Duration{0, 20 * time.Millisecond}
	runs := make([][]costs, len(delays))
	for b.Loop() {
		for i, d := range delays {
			delay.Store(int64(d))
			runs[i] = append(runs[i], build(b, bucket))
		}
	}
	for i, d := range delays {
		slices.SortFunc(runs[i], func(x, y costs) int { return cmp.Compare(x.Seconds, y.Seconds) })
		c := runs[i][len(runs[i])/2]
		fmt.Printf("  %s, %v added: %.2f s, %d requests, %d MiB read, %d MiB written\n",
			name, d, c.Seconds, c.Requests, c.BytesRead>>20, c.BytesWritten>>20)
	}
}

func upload(b *testing.B, from, to store.Path) {
	files, err := from.List(b.Context())
	require.NoError(b, err)
	for _, file := range files {
		source := store.Source{Path: from.Join(file.Name), Size: file.Size}
		require.NoError(b, to.Join(file.Name).Concat(b.Context(), []store.Source{source}, nil))
	}
}

func delayingProxy(b *testing.B, endpoint string, delay *atomic.Int64) string {
	target, err := url.Parse(endpoint)
	require.NoError(b, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(time.Duration(delay.Load()))
		proxy.ServeHTTP(w, r)
	}))
	b.Cleanup(server.Close)
	return server.URL
}

func build(b *testing.B, bucket objectstore.Bucket) (c costs) {
	args := []string{"--dataset", bucket.URI + "/t.lance", "--column", "key", "--type", "btree", "--memory", "1GiB", "--json"}
	for key, value := range bucket.Options {
		args = append(args, "--storage_option", key+"="+value)
	}
	command := exec.CommandContext(b.Context(), filepath.Join(pylance.Root(), "bin", "buildindex"), args...)
	command.Env, command.Stderr = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true"), os.Stderr
	out, err := command.Output()
	require.NoError(b, err)
	require.NoError(b, json.Unmarshal(out, &c))
	return c
}
