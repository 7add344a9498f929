package lanceio_test

import (
	"bufio"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
	"github.com/lancebeam/lancebeam/lanceio"
)

// serveNamespace returns the URL of a namespace in which sales.orders is declared.
func serveNamespace(t *testing.T, root string) *url.URL {
	cmd := exec.CommandContext(t.Context(), pylance.Interpreter(), "-B", "testdata/namespace.py", root)
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	address, err := url.Parse(strings.TrimSpace(line))
	require.NoError(t, err)
	return address
}

func TestADeclaredTableIsCreatedAndAppendedToThroughItsNamespace(t *testing.T) {
	ctx, root := t.Context(), t.TempDir()
	adapter := serveNamespace(t, root)
	var commits atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer hush" {
			w.WriteHeader(http.StatusForbidden)
			return
		} else if strings.HasSuffix(r.URL.Path, "/version/create") {
			commits.Add(1)
		}
		httputil.NewSingleHostReverseProxy(adapter).ServeHTTP(w, r)
	}))
	defer server.Close()
	in := lanceio.WithNamespace(server.URL, map[string]string{"headers.Authorization": "Bearer hush"})

	_, err := lanceio.Open(ctx, "sales.orders", in)
	require.ErrorIs(t, err, lanceio.ErrNotFound)
	_, err = lanceio.Create(ctx, "sales.undeclared", flights(""), in)
	require.ErrorIs(t, err, lanceio.ErrNotFound)
	first, err := lanceio.Create(ctx, "sales.orders", flights(`{"tailnum":"a"}`), in)
	require.NoError(t, err)
	_, err = lanceio.Create(ctx, "sales.orders", flights(""), in)
	require.ErrorIs(t, err, fs.ErrExist)
	_, err = lanceio.Open(ctx, "sales.orders", lanceio.WithNamespace(server.URL, nil))
	require.ErrorIs(t, err, fs.ErrPermission)

	opened, err := lanceio.Open(ctx, "sales.orders", in)
	require.NoError(t, err)
	_, err = opened.Append(ctx, flights(`{"tailnum":"b"}`))
	require.NoError(t, err)
	_, err = first.Append(ctx, flights(`{"tailnum":"c"}`))
	require.NoError(t, err)
	require.EqualValues(t, 3, commits.Load())

	old, err := lanceio.Open(ctx, "sales.orders", lanceio.WithNamespace(root, nil), lanceio.WithVersion(2))
	require.NoError(t, err)
	require.EqualValues(t, 2, old.CountRows())
	const read = "import lance, sys; from lance.namespace import RestNamespace as N; " +
		"t = lance.dataset(namespace_client=N(uri=sys.argv[1]), table_id=['sales', 'orders']); print(t.version, *t.to_table()[0])"
	require.Equal(t, "3 a b c\n", string(pylance.Python(t, "-c", read, adapter.String())))
}
