package store_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/store"
)

// second stands for one in these tests.
const second = 20 * time.Millisecond

var schemes = []string{"s3", "gs", "az"}

// serve starts a server, and passes it the number of each request from 1 on.
func serve(t *testing.T, handle func(n int64, w http.ResponseWriter, r *http.Request)) (url string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(requests.Add(1), w, r) }))
	t.Cleanup(server.Close)
	return server.URL, requests
}

// fileAt returns a file in a bucket of its own. An empty value in extra drops an option.
func fileAt(t *testing.T, scheme, url string, extra map[string]string) store.Path {
	options := map[string]string{
		"endpoint": url, "google_base_url": url, "allow_http": "true", "account_name": "dummy", "account_key": "ZHVtbXk=",
		"access_key_id": "dummy-id", "secret_access_key": "dummy-secret", "google_storage_token": "dummy-token",
	}
	maps.Copy(options, extra)
	maps.DeleteFunc(options, func(_, value string) bool { return value == "" })
	// A port can come round again, and its connection must not.
	p, err := store.Parse(fmt.Sprintf("%s://bucket%d/file", scheme, buckets.Add(1)), options)
	require.NoError(t, err)
	return p
}

var buckets atomic.Int64

// accept answers a write or a read of "{}" as any of the stores would.
func accept(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	describe(w, 2)
	if r.Header["X-Ms-Blob-Type"] != nil {
		w.WriteHeader(http.StatusCreated)
	}
	fmt.Fprint(w, "{}")
}

func describe(w http.ResponseWriter, size int) {
	now := time.Now().UTC().Format(http.TimeFormat)
	maps.Copy(w.Header(), http.Header{
		"Content-Length": {strconv.Itoa(size)}, "Last-Modified": {now}, "X-Ms-Creation-Time": {now}, "Content-Type": {"application/octet-stream"},
	})
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("X-Ms-Error-Code", code)
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>no</Message></Error>", code)
}

func TestWhatTheStoresSayToRetryIsRetried(t *testing.T) {
	store.SetSecond(t, second)
	for _, c := range []struct {
		scheme string
		status int
		code   string
	}{
		{"s3", 400, "ExpiredToken"}, {"s3", 400, "TokenRefreshRequired"}, {"s3", 400, "ThrottlingException"},
		{"s3", 400, "RequestLimitExceeded"}, {"s3", 400, "RequestTimeout"}, {"s3", 400, "BadDigest"},
		{"s3", 409, "ConditionalRequestConflict"}, {"s3", 500, "InternalError"}, {"s3", 503, "SlowDown"},
		{"gs", 401, ""}, {"gs", 408, ""}, {"gs", 429, ""}, {"gs", 502, ""}, {"gs", 400, "doesn't match calculated CRC32C"},
		{"az", 400, "Md5Mismatch"}, {"az", 500, "OperationTimedOut"}, {"az", 503, "ServerBusy"},
	} {
		url, requests := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) {
			if n%2 == 1 {
				refuse(w, r, c.status, c.code)
			} else {
				accept(w, r)
			}
		})
		p := fileAt(t, c.scheme, url, map[string]string{"timeout": "1m"})
		require.NoError(t, p.Put(t.Context(), []byte("{}")), c)
		requireContent(t, p, []byte("{}"))
		require.EqualValues(t, 4, requests.Load(), c)
		if c.code == "ExpiredToken" { // whose code a reply to HEAD does not carry
			_, err := p.Stat(t.Context())
			require.NoError(t, err)
		}
	}
}

func TestOnlyWhatIsSaidOfAFileIsPermanent(t *testing.T) {
	store.SetSecond(t, second)
	for _, scheme := range schemes {
		for status, code := range map[int]string{301: "Moved", 400: "Novel", 401: "Who", 403: "Denied", 405: "No", 409: "Busy", 501: "Never", 404: "NoSuchKey"} {
			url, requests := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) { refuse(w, r, status, code) })
			_, err := fileAt(t, scheme, url, map[string]string{"timeout": "1m"}).ReadAll(t.Context(), 10)
			require.Error(t, err)
			require.Equal(t, status != 404, errclass.Retryable(errclass.Unseal(errclass.Seal(err))), err)
			require.Equal(t, status == 401, requests.Load() > 1, err)
		}
	}
	url, _ := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) { refuse(w, r, 400, "ExpiredToken") })
	require.ErrorIs(t, fileAt(t, "s3", url, nil).Put(t.Context(), nil), fs.ErrPermission)
	err := fileAt(t, "s3", url, map[string]string{"secret_access_key": ""}).Put(t.Context(), nil)
	require.ErrorContains(t, err, "must be given together")
	require.True(t, errclass.Retryable(err))
}

func TestCompletingAnUploadInS3(t *testing.T) {
	store.SetSecond(t, second)
	complete := func(status int, code string) error {
		var failed atomic.Bool
		url, _ := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method != http.MethodPost:
				accept(w, r)
			case r.URL.Query().Has("uploadId") && !failed.Swap(true):
				refuse(w, r, status, code)
			default:
				fmt.Fprint(w, "<Result><UploadId>1</UploadId></Result>")
			}
		})
		defer func() { require.True(t, failed.Load()) }()
		return stream(t.Context(), fileAt(t, "s3", url, map[string]string{"timeout": "1m"}), make([]byte, 8*mib+1))
	}
	require.NoError(t, complete(200, "ServiceUnavailable"))
	require.NoError(t, complete(200, "Novel"))
	require.True(t, errclass.Retryable(complete(404, "NoSuchUpload")))
}

func TestThrottlingIsOutlastedAtALowerRate(t *testing.T) {
	store.SetSecond(t, second)
	for _, scheme := range schemes {
		start := time.Now()
		url, _ := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
			if time.Since(start) > 25*second {
				accept(w, r)
				return
			}
			refuse(w, r, 503, "SlowDown")
		})
		const writers = 20
		p := fileAt(t, scheme, url, map[string]string{"timeout": "1m", "client_retry_timeout": "1m"})
		require.NoError(t, store.InParallel(t.Context(), writers, writers, func(ctx context.Context, _ int) error { return p.Put(ctx, nil) }))
		require.True(t, store.WasSlowed(p))
	}
}

func TestThrottlingUsesTheWholeRetryTime(t *testing.T) {
	store.SetSecond(t, second/10)
	url, _ := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) { refuse(w, r, 503, "SlowDown") })
	start := time.Now()
	require.ErrorIs(t, fileAt(t, "s3", url, map[string]string{"timeout": "1m"}).Put(t.Context(), nil), errclass.ErrGaveUp)
	require.GreaterOrEqual(t, time.Since(start), 180*second/10)
}

func TestRetryAfterIsObeyed(t *testing.T) {
	store.SetSecond(t, second)
	url, _ := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Retry-After", "10"); n == 1 {
			refuse(w, r, 503, "ServerBusy")
		} else {
			accept(w, r)
		}
	})
	start := time.Now()
	require.NoError(t, fileAt(t, "az", url, nil).Put(t.Context(), nil))
	require.GreaterOrEqual(t, time.Since(start), 10*second)
}

func TestAStalledReadIsRetriedAndASlowOneIsNot(t *testing.T) {
	store.SetSecond(t, second)
	const chunk, chunks = 8 << 10, 10
	data := noise(1, chunk*chunks)
	for _, scheme := range schemes {
		url, requests := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) {
			describe(w, len(data))
			// The first request gets nothing, the second a chunk, and the third all, in 40 s.
			for i := range min(int((n-1)*(n-1)*(n-1)*(n-1)), chunks) {
				time.Sleep(4 * second)
				_, _ = w.Write(data[i*chunk:][:chunk])
				w.(http.Flusher).Flush()
			}
			if n < 3 {
				<-r.Context().Done()
			}
		})
		p := fileAt(t, scheme, url, nil)
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			got, err := p.ReadAll(t.Context(), 1<<30) // a manifest's limit
			require.NoError(t, err)
			require.Equal(t, data, got)
			require.EqualValues(t, 3, requests.Load())
		})
	}
}
