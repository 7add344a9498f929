package store_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/store"
)

// signedBy returns a function that writes to a path and gives the request's signature.
func signedBy(t *testing.T) (endpoint string, put func(store.Path) string) {
	var authorization atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		authorization.Store(r.Header.Get("Authorization"))
	}))
	t.Cleanup(server.Close)
	t.Setenv("AWS_ACCESS_KEY_ID", "environment")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "dummy")
	return server.URL, func(p store.Path) string {
		require.NoError(t, p.Put(t.Context(), nil))
		return authorization.Load().(string)
	}
}

func parseWithKey(t *testing.T, uri, endpoint, key string) store.Path {
	options := map[string]string{"endpoint": endpoint, "allow_http": "true", "region": "dummy"}
	if key != "" {
		options["access_key_id"], options["secret_access_key"] = key, "dummy"
	}
	p, err := store.Parse(uri, options)
	require.NoError(t, err)
	return p
}

func TestEachPathKeepsItsOwnKeys(t *testing.T) {
	endpoint, put := signedBy(t)
	first, second := parseWithKey(t, "s3://bucket/t", endpoint, "first"), parseWithKey(t, "s3://bucket/t", endpoint, "second")
	without := parseWithKey(t, "s3://bucket/t", endpoint, "")
	for range 2 {
		require.Contains(t, put(first), "Credential=first/")
		require.Contains(t, put(without), "Credential=environment/")
		require.Contains(t, put(second), "Credential=second/")
	}
}

func TestOptionsReachAnotherStore(t *testing.T) {
	endpoint, put := signedBy(t)
	for _, uri := range []string{t.TempDir(), "gs://bucket/t"} {
		work, err := store.Parse("s3://work/t", parseWithKey(t, uri, endpoint, "given").Options)
		require.NoError(t, err)
		require.Contains(t, put(work), "Credential=given/")
	}
}

func TestAnotherProcessUsesItsOwnKeys(t *testing.T) {
	endpoint, put := signedBy(t)
	p := parseWithKey(t, "s3://bucket/t", endpoint, "given")
	p.Options["lancebeam_credentials_id"] = "0123-abcd"
	require.Contains(t, put(p), "Credential=environment/")
}

func TestRotatedKeysLeaveAFingerprintAlone(t *testing.T) {
	encoded := func(key string) []byte {
		data, err := json.Marshal(parseWithKey(t, "s3://bucket/t", "http://127.0.0.1:1", key))
		require.NoError(t, err)
		return data
	}
	require.NotEqual(t, encoded("old"), encoded("new"))
	require.Equal(t, store.WithoutSecretsIDs(encoded("old")), store.WithoutSecretsIDs(encoded("new")))
}
