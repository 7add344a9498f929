package store_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/store"
)

// tableIn opens a table in a namespace that answers each request with describe.
func tableIn(t *testing.T, given map[string]string, describe func(n int64) map[string]any) store.Path {
	url, _ := serve(t, func(n int64, w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(describe(n)) })
	namespace, err := store.OpenNamespace(url, given)
	require.NoError(t, err)
	d, err := namespace.Describe(t.Context(), []string{"t"})
	require.NoError(t, err)
	options, err := namespace.Options([]string{"t"}, d, given)
	require.NoError(t, err)
	root, err := store.Parse(d.Location, options)
	require.NoError(t, err)
	return root
}

func vended(location, endpoint, option, value string, life time.Duration) map[string]any {
	return map[string]any{"location": location, "storage_options": map[string]string{
		"endpoint": endpoint, "google_base_url": endpoint, "allow_http": "true", "account_name": "dummy", "secret_access_key": "dummy",
		option: value, "expires_at_millis": strconv.FormatInt(time.Now().Add(life).UnixMilli(), 10), "never_heard_of": "x",
	}}
}

var issuedKey = regexp.MustCompile(`hush\d+`)

func TestIssuedCredentialsAreRenewedInEveryStore(t *testing.T) {
	for _, c := range []struct{ scheme, option, prefix string }{
		{"s3", "aws_access_key_id", ""}, {"gs", "google_storage_token", ""},
		{"az", "azure_storage_token", ""}, {"az", "azure_storage_sas_token", "sv=1&sig="},
	} {
		t.Run(c.option, func(t *testing.T) {
			var last atomic.Value
			endpoint, _ := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
				last.Store(issuedKey.FindString(r.URL.RawQuery + r.Header.Get("Authorization")))
				accept(w, r)
			})
			location := fmt.Sprintf("%s://bucket%d/t", c.scheme, buckets.Add(1))
			own := map[string]string{"account_key": "ZHVtbXk=", "google_service_account": "missing.json", "aws_endpoint": "https://localhost:1"}
			root := tableIn(t, own, func(n int64) map[string]any {
				life := -time.Second
				if n > 3 {
					life = time.Hour
				}
				return vended(location, endpoint, c.option, fmt.Sprint(c.prefix, "hush", n), life)
			})
			require.NotContains(t, fmt.Sprintf("%#v", root), "hush")
			for range 5 {
				require.NoError(t, root.Join("file").Put(t.Context(), nil))
			}
			require.Equal(t, "hush4", last.Load(), "the first that had not expired")
		})
	}
}

func TestIssuedCredentialsStayInTheTableAndItsBases(t *testing.T) {
	var keys sync.Map
	endpoint, _ := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
		keys.Store(r.URL.Path, regexp.MustCompile(`Credential=(\w+)`).FindStringSubmatch(r.Header.Get("Authorization"))[1])
		accept(w, r)
	})
	own := map[string]string{"aws_endpoint": endpoint, "allow_http": "true", "aws_access_key_id": "own", "aws_secret_access_key": "dummy"}
	root := tableIn(t, own, func(int64) map[string]any {
		d := vended("s3://lake/t", endpoint, "access_key_id", "issued", time.Hour)
		d["storage_options"].(map[string]string)["base_2.aws_access_key_id"], d["managed_versioning"] = "second", true
		return d
	})
	for _, c := range []struct {
		name, key string
		options   map[string]string
	}{
		{"lake/t/file", "issued", root.Options}, {"lake/t2/file", "own", root.Options}, {"other/t/file", "own", root.Options},
		{"one/file", "issued", root.ForBase(1)}, {"two/file", "second", root.ForBase(2)},
	} {
		p, err := store.Parse("s3://"+c.name, c.options)
		require.NoError(t, err)
		require.NoError(t, p.Put(t.Context(), nil))
		key, _ := keys.Load("/" + c.name)
		require.Equal(t, c.key, key, c.name)
		require.Equal(t, c.name == "lake/t/file", p.ManifestStore() != nil, c.name)
	}
}

func TestAnErrorHasNoIssuedSecretAndAMovedTableIsNoticed(t *testing.T) {
	store.SetSecond(t, second)
	endpoint, _ := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
		refuse(w, r, http.StatusForbidden, issuedKey.FindString(r.Header.Get("Authorization")))
	})
	var location atomic.Value
	location.Store("s3://lake/t")
	root := tableIn(t, map[string]string{"client_max_retries": "1"}, func(n int64) map[string]any {
		return vended(location.Load().(string), endpoint, "access_key_id", fmt.Sprint("hush", n), -time.Second)
	})
	err := root.Join("file").Put(t.Context(), nil)
	require.ErrorIs(t, err, fs.ErrPermission)
	require.ErrorContains(t, err, "[secret]")
	require.NotContains(t, err.Error(), "hush")
	location.Store("s3://lake/other")
	require.ErrorContains(t, root.Join("file").Put(t.Context(), nil), "no longer has table t at s3://lake/t")
}

func TestANamespaceWithItsOwnAuthority(t *testing.T) {
	store.SetSecond(t, second)
	var requests atomic.Int64
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case requests.Add(1) == 1:
			w.WriteHeader(http.StatusTooManyRequests)
		case r.URL.Path == "/api/v1/namespace/a~b c/table/list" && r.Header.Get("X-Store") == "":
			fmt.Fprint(w, `{"tables": ["t"]}`)
		case r.URL.Path == "/api/v1/namespace/loop/list":
			fmt.Fprint(w, `{"namespaces": [], "page_token": "again"}`)
		default:
			w.WriteHeader(http.StatusNotAcceptable)
		}
	}))
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	n, err := store.OpenNamespace(server.URL+"/api/", map[string]string{
		"namespace.tls.ssl_ca_cert": authority, "namespace.delimiter": "~", "headers.X-Store": "for the bucket",
	})
	require.NoError(t, err)
	tables, err := n.Tables(t.Context(), []string{"a", "b c"})
	require.NoError(t, err)
	require.Equal(t, []string{"t"}, tables)
	_, err = n.Tables(t.Context(), nil)
	require.ErrorIs(t, err, errclass.ErrUnsupported)
	_, err = n.Children(t.Context(), []string{"loop"})
	require.ErrorContains(t, err, "one page twice")

	n, err = store.OpenNamespace(server.URL, map[string]string{"allow_invalid_certificates": "true"})
	require.NoError(t, err)
	_, err = n.Tables(t.Context(), nil)
	require.ErrorContains(t, err, "certificate")
}

func TestANamespaceThatAsksForAClientCertificate(t *testing.T) {
	store.SetSecond(t, second)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"tables": [%q]}`, r.TLS.PeerCertificates[0].DNSNames[0])
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	// The server's own pair serves for the client too.
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certFile, keyFile := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	require.NoError(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	list := func(certificate, key string) ([]string, error) {
		n, err := store.OpenNamespace(server.URL, map[string]string{
			"namespace.tls.ssl_ca_cert": certFile, "namespace.tls.cert_file": certificate, "namespace.tls.key_file": key,
		})
		if err != nil {
			return nil, err
		}
		return n.Tables(t.Context(), nil)
	}
	tables, err := list(certFile, keyFile)
	require.NoError(t, err)
	require.Equal(t, server.Certificate().DNSNames[:1], tables)
	_, err = list("", "")
	require.Error(t, err)
	_, err = list(certFile, "")
	require.ErrorContains(t, err, "tls.key_file")
}

func TestADynamoDBURIKeepsItsTable(t *testing.T) {
	p, err := store.Parse("s3+ddb://lake/my%3Fdb/?ddbTableName=commits-1", nil)
	require.NoError(t, err)
	require.Equal(t, "s3+ddb://lake/my%3Fdb/t.lance?ddbTableName=commits-1", p.Join("t.lance").String())
	require.NotNil(t, p.Join("t.lance").ManifestStore())
}
