package store_test

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/store"
)

// lastHeaders starts a server that accepts everything.
func lastHeaders(t *testing.T) (url string, last func() http.Header) {
	var seen atomic.Value
	url, _ = serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
		seen.Store(r.Header)
		accept(w, r)
	})
	return url, func() http.Header { return seen.Load().(http.Header) }
}

func TestOptionsThatStockLanceTakes(t *testing.T) {
	url, last := lastHeaders(t)
	options := map[string]string{
		"aws_force_path_style": "true", "aws_s3_allow_unsafe_rename": "true", "use_ssl": "false", "lance_aimd_initial_rate": "5",
		"lance_aimd_max_rate": "1000", "aws_connect_timeout": "5s", "base_1.aws_region": "elsewhere", "base_1.use_ssl": "false",
		"headers.X-Team": "hush-1", "headers.x-amz-acl": "private", "headers.x-ms-access-tier": "Cool",
	}
	require.Equal(t, []string{"aws_force_path_style", "aws_s3_allow_unsafe_rename", "base_1.use_ssl", "lance_aimd_initial_rate", "use_ssl"},
		store.IgnoredOptions(options))
	for _, scheme := range schemes {
		p := fileAt(t, scheme, url, options)
		require.NotContains(t, fmt.Sprintf("%#v", p), "hush")
		require.NoError(t, p.Put(t.Context(), nil))
		require.Equal(t, []string{"hush-1"}, last()["X-Team"])
		require.Equal(t, []string{"private"}, last()["X-Amz-Acl"])
		if scheme == "s3" {
			require.Regexp(t, "/us-east-1/.*;x-amz-acl;", last().Get("Authorization"))
		}
	}
	for name, value := range map[string]string{
		"headers.a b": "c", "headers.a": "b\r\nc: d", "lance_aimd_max_rate": "fast", "aws_checksum_algorithm": "adler32",
	} {
		require.ErrorContains(t, fileAt(t, "s3", url, map[string]string{name: value}).Put(t.Context(), nil), fmt.Sprintf("%q", name))
	}
	_, err := store.Parse("s3://bucket", map[string]string{"base_1.regoin": "x"})
	require.ErrorContains(t, err, "is unknown")
}

func TestABasePathHasItsOwnOptions(t *testing.T) {
	shared, lastShared := lastHeaders(t)
	own, lastOwn := lastHeaders(t)
	table := fileAt(t, "s3", shared, map[string]string{
		"base_1.aws_endpoint": own, "base_1.aws_access_key_id": "hush-id", "base_11.aws_region": "elsewhere",
	})
	require.NotContains(t, fmt.Sprintf("%#v", table), "hush")
	for id := range uint32(2) {
		base, err := store.Parse("s3://base/file", table.ForBase(id))
		require.NoError(t, err)
		require.NoError(t, base.Put(t.Context(), nil))
	}
	require.Regexp(t, `Credential=dummy-id/\d+/us-east-1/`, lastShared().Get("Authorization"))
	require.Regexp(t, `Credential=hush-id/\d+/us-east-1/`, lastOwn().Get("Authorization"))
}

func TestS3IsSentTheBucketKeyAndEveryPartsChecksum(t *testing.T) {
	var sent sync.Map
	url, _ := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch query := r.URL.Query(); {
		case r.Method == http.MethodHead:
			describe(w, 6*mib)
		case query.Has("partNumber"):
			fmt.Fprint(w, "<CopyPartResult><ChecksumCRC32C>copied</ChecksumCRC32C></CopyPartResult>")
		case query.Has("uploadId"):
			sent.Store("parts", string(body))
		default:
			sent.Store(r.Method, r.Header.Get("X-Amz-Server-Side-Encryption-Bucket-Key-Enabled")+" "+
				r.Header.Get("X-Amz-Checksum-Algorithm")+r.Header.Get("X-Amz-Sdk-Checksum-Algorithm"))
			fmt.Fprint(w, "<Result><UploadId>1</UploadId></Result>")
		}
	})
	p := fileAt(t, "s3", url, map[string]string{"aws_sse_bucket_key_enabled": "true", "aws_checksum_algorithm": "crc32c"})
	require.NoError(t, p.Put(t.Context(), nil))
	require.NoError(t, p.Concat(t.Context(), []store.Source{{Path: p, Size: 6 * mib}}, []byte("123456789")))
	for key, want := range map[string]string{"PUT": "^true CRC32C$", "POST": "^true CRC32C$", "parts": "CRC32C>copied<.*CRC32C>4waSgw==<"} {
		got, _ := sent.Load(key)
		require.Regexp(t, want, got)
	}
}
