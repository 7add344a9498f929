package store_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/testutil/objectstore"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

var bucketChecks = map[string]func(*testing.T, objectstore.Bucket){
	"flaky": checkFlakyNetwork, "refusals": checkRefusals, "paging": checkPaging,
	"server-side": checkServerSideJoin, "aborts": checkFailedUploadsAreAborted, "stock": checkStockLanceSharesTheBucket,
	"checksums": checkUploadsCarryChecksums,
}

// fault answers a request in place of next, the real server.
type fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// behind returns a folder of the bucket, reached through a proxy that applies f.
func behind(t *testing.T, b objectstore.Bucket, f fault, extra map[string]string) store.Path {
	options := maps.Clone(b.Options)
	maps.Copy(options, extra)
	for name, value := range b.Options {
		if target, err := url.Parse(value); err == nil && target.Scheme == "http" {
			next := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: target.Host})
			next.ErrorLog = log.New(io.Discard, "", 0)
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
				f(w, r, next)
			}))
			t.Cleanup(proxy.Close)
			options[name] = proxy.URL + target.Path
		}
	}
	return objectstore.Bucket{URI: b.URI, Options: options}.Path(t).Join(t.Name())
}

func answer(status int) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(status) }
}

func loseReply(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func cutBody(w http.ResponseWriter, r *http.Request, next http.Handler) {
	reply := httptest.NewRecorder()
	next.ServeHTTP(reply, r)
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()[:reply.Body.Len()/2])
	w.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

// everyOtherTime fails every other request for each method and URL.
func everyOtherTime(f fault) fault {
	var failed sync.Map
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		key := r.Method + r.URL.String()
		if _, again := failed.LoadOrStore(key, true); !again {
			f(w, r, next)
			return
		}
		failed.Delete(key)
		next.ServeHTTP(w, r)
	}
}

func checkFlakyNetwork(t *testing.T, b objectstore.Bucket) {
	store.SetSecond(t, second)
	for name, f := range map[string]fault{"throttled": answer(503), "lost": loseReply, "cut": cutBody} {
		t.Run(name, func(t *testing.T) {
			ctx, dir, data := t.Context(), behind(t, b, everyOtherTime(f), map[string]string{"timeout": "1m", "client_retry_timeout": "1m"}), noise(1, 8*mib+5)
			big := dir.Join("big")
			require.NoError(t, stream(ctx, big, data))
			got, err := readAt(ctx, big, 7, mib)
			require.NoError(t, err)
			require.True(t, bytes.Equal(data[7:7+mib], got))
			require.NoError(t, dir.Join("joined").Concat(ctx, []store.Source{{Path: big, Size: int64(len(data))}}, []byte("tail")))
			requireContent(t, dir.Join("joined"), append(data, "tail"...))
			if err := dir.Join("once").PutIfAbsent(ctx, []byte("mine")); err != nil {
				require.NotEqual(t, "throttled", name)
				require.ErrorIs(t, err, fs.ErrExist)
			}
			requireContent(t, dir.Join("once"), []byte("mine"))
			require.Equal(t, []string{"big", "joined", "once"}, names(t, dir))
			require.NoError(t, dir.RemoveAll(ctx))
		})
	}
}

func checkRefusals(t *testing.T, b objectstore.Bucket) {
	stall := func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }
	for _, c := range []struct {
		fault    fault
		timeout  string
		want     string
		requests int64
	}{
		{answer(429), "30s", "gave up after 3 attempts", 3},
		{stall, "100ms", "gave up after 3 attempts", 3},
		{answer(403), "30s", fs.ErrPermission.Error(), 1},
		{answer(405), "30s", "405", 1},
	} {
		p := behind(t, b, c.fault, map[string]string{"client_max_retries": "2", "timeout": c.timeout})
		before := store.Traffic()
		_, statErr := p.Stat(t.Context())
		for _, err := range []error{statErr, p.PutIfAbsent(t.Context(), nil)} {
			require.ErrorContains(t, err, c.want)
			require.NotErrorIs(t, err, fs.ErrNotExist)
			require.NotErrorIs(t, err, fs.ErrExist)
		}
		require.Equal(t, 2*c.requests, store.Traffic().Requests-before.Requests)
	}
}

func checkPaging(t *testing.T, b objectstore.Bucket) {
	defer store.SetListPage(3)()
	dir := b.Path(t).Join("paging")
	sources, _ := putSources(t, dir, 1, 1, 1, 1, 1, 1, 1)
	before := store.Traffic()
	require.Len(t, names(t, dir), len(sources))
	require.EqualValues(t, 3, store.Traffic().Requests-before.Requests)
	require.NoError(t, dir.RemoveAll(t.Context()))
	require.Empty(t, names(t, dir))
}

func checkServerSideJoin(t *testing.T, b objectstore.Bucket) {
	dir, start := b.Path(t).Join("server-side"), store.Traffic()
	if dir.Scheme == "az" {
		t.Skip("Azurite cannot stage a block from a URL, so its joins pass through the client")
	}
	sources, want := putSources(t, dir, 5*mib+1, 5*mib+1)
	before := store.Traffic()
	require.GreaterOrEqual(t, before.BytesWritten-start.BytesWritten, int64(10*mib))
	require.NoError(t, dir.Join("joined").Concat(t.Context(), sources, []byte("tail")))
	after := store.Traffic()
	require.Less(t, after.BytesRead+after.BytesWritten-before.BytesRead-before.BytesWritten, int64(20_000))
	requireContent(t, dir.Join("joined"), append(want, "tail"...))
	require.GreaterOrEqual(t, store.Traffic().BytesRead-after.BytesRead, int64(10*mib))
}

func checkFailedUploadsAreAborted(t *testing.T, b objectstore.Bucket) {
	for _, cancelled := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var aborts atomic.Int32
		firstPart := make(chan struct{})
		dir := behind(t, b, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			switch {
			case r.ContentLength > mib && r.ContentLength < 8*mib:
				if <-firstPart; cancelled {
					cancel()
				}
				w.WriteHeader(http.StatusBadRequest)
				return
			case r.ContentLength >= 8*mib:
				defer close(firstPart)
			case r.Method == http.MethodDelete:
				aborts.Add(1)
			}
			next.ServeHTTP(w, r)
		}, nil)
		require.Error(t, stream(ctx, dir.Join("file"), noise(1, 10*mib)))
		require.Empty(t, names(t, dir))
		if dir.Scheme != "az" {
			require.EqualValues(t, 1, aborts.Load())
		}
	}
}

func checkUploadsCarryChecksums(t *testing.T, b objectstore.Bucket) {
	// The sums of "123456789", by which checksums are catalogued.
	sums := map[string]string{"": "JfnnlDI7RTiF9RgfG2JNCw=="}
	if strings.HasPrefix(b.URI, "s3:") {
		sums["crc32c"], sums["CRC64NVME"], sums["sha256"] = "4waSgw==", "rosUhgp5mIg=", "FeKw08M4keuw8e9gnsQZQgwg4yDOlMZfvIwzEkSOsiU="
	} else if strings.HasPrefix(b.URI, "gs:") {
		sums[""] = "4waSgw=="
	}
	for algorithm, sum := range sums {
		var found, without atomic.Int32
		dir := behind(t, b, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			sent := r.Header.Get("Content-Md5") + r.Header.Get("X-Amz-Checksum-"+algorithm)
			if match := gcsChecksum.FindSubmatch(body[:min(len(body), 1000)]); match != nil {
				sent = string(match[1])
			}
			if sent == sum {
				found.Add(1)
			} else if sent == "" && len(body) > mib {
				without.Add(1)
			}
			next.ServeHTTP(w, r)
		}, map[string]string{"aws_checksum_algorithm": algorithm})
		data := append(noise(1, 8*mib), "123456789"...)
		require.NoError(t, dir.Join("small").Put(t.Context(), data[8*mib:]))
		require.NoError(t, stream(t.Context(), dir.Join("large"), data))
		require.Equal(t, [2]int32{2, 0}, [2]int32{found.Load(), without.Load()}, algorithm)
		require.NoError(t, dir.Join("joined").Concat(t.Context(), []store.Source{{Path: dir.Join("large"), Size: int64(len(data))}}, []byte("tail")), algorithm)
		requireContent(t, dir.Join("joined"), append(data, "tail"...))
	}
}

var gcsChecksum = regexp.MustCompile(`"crc32c":"([^"]+)"`)

func checkStockLanceSharesTheBucket(t *testing.T, b objectstore.Bucket) {
	if strings.HasPrefix(b.URI, "gs:") {
		t.Skip("the emulator serves the JSON API, and stock Lance uses the XML one")
	}
	options, err := json.Marshal(b.Options)
	require.NoError(t, err)
	from, to := b.URI+"/my%20table é", b.URI+"/the+copy"
	pylance.Python(t, "testdata/table.py", "write", from, string(options))
	source := objectstore.Bucket{URI: from, Options: b.Options}.Path(t)
	target := objectstore.Bucket{URI: to, Options: b.Options}.Path(t)
	for _, name := range names(t, source) {
		data, err := source.Join(name).ReadAll(t.Context(), mib)
		require.NoError(t, err)
		require.NoError(t, target.Join(name).PutIfAbsent(t.Context(), data))
	}
	require.Equal(t, "[1, 2, 3]\n", string(pylance.Python(t, "testdata/table.py", "read", to, string(options))))
}

func TestSecretsStayOutOfPathsAndErrors(t *testing.T) {
	var sawSecret atomic.Bool
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen := fmt.Sprint(r.Header["Authorization"], r.Header["X-Amz-Security-Token"], r.URL.Query()["sig"])
		sawSecret.Store(strings.Contains(seen, "hush"))
		if r.URL.Query().Has("sig") {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, "<Error><Code>Bad</Code><Message>%s</Message></Error>", seen)
	}))
	defer echo.Close()
	options := map[string]string{
		"endpoint": echo.URL, "google_base_url": echo.URL, "allow_http": "true", "client_max_retries": "0", "account_name": "dummy",
		"ACCESS_KEY_ID": "hush-1", "secret_access_key": "hush-2", "aws_session_token": "hush-3",
		"google_storage_token": "hush-4", "sas_token": "sv=1&sig=hush-5",
	}
	require.Equal(t, []string{"ACCESS_KEY_ID", "aws_session_token", "google_storage_token", "sas_token", "secret_access_key"}, store.SecretOptions(options))
	for _, uri := range []string{"s3://bucket/t", "gs://bucket/t", "az://bucket/t"} {
		p, err := store.Parse(uri, options)
		require.NoError(t, err)
		require.NotContains(t, fmt.Sprintf("%#v", p), "hush")
		again, err := store.Parse(uri+"/other", p.Options)
		require.NoError(t, err)
		sawSecret.Store(false)
		err = again.Put(t.Context(), nil)
		require.True(t, sawSecret.Load(), "%s: %v", uri, err)
		require.ErrorContains(t, err, "[secret]")
		require.NotContains(t, err.Error(), "hush")
	}
}

func TestTheEnvironmentFillsInOptions(t *testing.T) {
	var authorization atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		authorization.Store(r.Header.Get("Authorization"))
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "env-id", "AWS_SECRET_ACCESS_KEY": "env-key", "AWS_REGION": "env-region", "AWS_ALLOW_HTTP": "",
	} {
		t.Setenv(name, value)
	}
	p, err := store.Parse("s3://bucket/t", map[string]string{"region": "given-region", "aws_endpoint": server.URL})
	require.NoError(t, err)
	require.ErrorContains(t, p.Put(t.Context(), nil), "allow_http=true")
	t.Setenv("AWS_ALLOW_HTTP", "true")
	require.NoError(t, p.Put(t.Context(), nil))
	require.Regexp(t, "Credential=env-id/[0-9]+/given-region/", authorization.Load())
}
