package store_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/store"
)

func googleKey(t *testing.T, tokenURL string) map[string]string {
	private, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	key, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "dummy@example.invalid", "token_uri": tokenURL,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})),
	})
	require.NoError(t, err)
	return map[string]string{"google_storage_token": "", "google_service_account_key": string(key)}
}

// issuers each point a store at an issuer of credentials on loopback.
var issuers = map[string]func(t *testing.T, url string) map[string]string{
	"gs": googleKey,
	"s3": func(t *testing.T, url string) map[string]string {
		t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", url)
		return map[string]string{"access_key_id": "", "secret_access_key": ""}
	},
	"az": func(t *testing.T, url string) map[string]string {
		t.Setenv("IDENTITY_ENDPOINT", url)
		t.Setenv("IDENTITY_HEADER", "dummy")
		return map[string]string{"account_key": "", "azure_client_id": rand.Text()}
	},
}

// issue answers with key-<n>, for an hour, in the fields of all three issuers.
func issue(w http.ResponseWriter, n int64) {
	key, expires := fmt.Sprintf("key-%d", n), time.Now().Add(time.Hour)
	_ = json.NewEncoder(w).Encode(map[string]any{
		"access_token": key, "token_type": "Bearer", "expires_in": 3600, "expires_on": fmt.Sprint(expires.Unix()),
		"AccessKeyId": key, "SecretAccessKey": "dummy", "Token": "dummy", "Expiration": expires,
	})
}

func TestOneFailureOfTheIssuerIsRetried(t *testing.T) {
	store.SetSecond(t, second)
	bucket, _ := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) { accept(w, r) })
	for scheme, useIssuer := range issuers {
		t.Run(scheme, func(t *testing.T) {
			issuer, fetches := serve(t, func(n int64, w http.ResponseWriter, _ *http.Request) {
				if n == 1 {
					w.Header().Set("Retry-After-Ms", "1")
					w.WriteHeader(http.StatusServiceUnavailable)
				} else {
					issue(w, n)
				}
			})
			options := useIssuer(t, issuer)
			options["timeout"] = "1m"
			require.NoError(t, fileAt(t, scheme, bucket, options).Put(t.Context(), nil))
			require.EqualValues(t, 2, fetches.Load())
		})
	}
}

func TestAnIssuerThatStallsIsAskedAgainAndOneThatRefusesIsNot(t *testing.T) {
	store.SetSecond(t, second)
	issuer, fetches := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		if _ = r.ParseForm(); n == 1 {
			<-r.Context().Done()
		}
		http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
	})
	err := fileAt(t, "gs", issuer, googleKey(t, issuer)).Put(t.Context(), nil)
	require.ErrorContains(t, err, "invalid_grant")
	require.True(t, errclass.Retryable(err))
	require.EqualValues(t, 2, fetches.Load())
}

func TestRefusedCredentialsAreFetchedAgain(t *testing.T) {
	for scheme, status := range map[string]int{"s3": 400, "gs": 401} {
		t.Run(scheme, func(t *testing.T) {
			issuer, fetches := serve(t, func(n int64, w http.ResponseWriter, _ *http.Request) { issue(w, n) })
			bucket, _ := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
				if strings.Contains(r.Header.Get("Authorization"), "key-2") {
					accept(w, r)
				} else {
					refuse(w, r, status, "ExpiredToken")
				}
			})
			p := fileAt(t, scheme, bucket, issuers[scheme](t, issuer))
			require.NoError(t, p.Put(t.Context(), nil))
			require.NoError(t, p.Put(t.Context(), nil))
			require.EqualValues(t, 2, fetches.Load())
		})
	}
}

func TestCredentialsThatHaveExpiredAreNotSent(t *testing.T) {
	for _, scheme := range []string{"s3", "gs"} {
		t.Run(scheme, func(t *testing.T) {
			issuer, _ := serve(t, func(n int64, w http.ResponseWriter, _ *http.Request) {
				_ = json.NewEncoder(w).Encode(map[string]any{
					"access_token": fmt.Sprint("key-", n), "expires_in": 1,
					"AccessKeyId": fmt.Sprint("key-", n), "SecretAccessKey": "dummy", "Expiration": time.Now().Add(time.Second),
				})
			})
			var seen atomic.Value
			bucket, _ := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
				seen.Store(r.Header.Get("Authorization"))
				accept(w, r)
			})
			p := fileAt(t, scheme, bucket, issuers[scheme](t, issuer))
			require.NoError(t, p.Put(t.Context(), nil))
			time.Sleep(time.Second)
			require.NoError(t, p.Put(t.Context(), nil))
			require.Regexp(t, "key-[2-9]", seen.Load())
		})
	}
}

func TestAWSProfiles(t *testing.T) {
	var seen atomic.Value
	url, _ := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
		seen.Store(r.URL.Path + " " + r.Header.Get("Authorization"))
		accept(w, r)
	})
	url = strings.Replace(url, "127.0.0.1", "localhost", 1) // the SDK puts no bucket before an address anyway
	const profile = "aws_access_key_id = profile-id\naws_secret_access_key = dummy\nregion = profile-region\n"
	file := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil,
		"[profile plain]\n%[1]sendpoint_url = %[2]s\n[profile nested]\n%[1]sservices = ours\n[services ours]\ns3 =\n  endpoint_url = %[2]s\n", profile, url), 0o600))
	t.Setenv("AWS_CONFIG_FILE", file)
	t.Setenv("AWS_ACCESS_KEY_ID", "env-id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "dummy")
	put := func(profile, allowHTTP string) error {
		options := map[string]string{"access_key_id": "", "secret_access_key": "", "aws_profile": profile, "allow_http": allowHTTP}
		return fileAt(t, "s3", "", options).Put(t.Context(), nil)
	}
	for _, name := range []string{"plain", "nested"} {
		require.ErrorContains(t, put(name, ""), "allow_http=true")
		require.NoError(t, put(name, "true"))
		require.Regexp(t, `^/bucket\d+/file .*Credential=profile-id/\d+/profile-region/`, seen.Load())
		// Among variables, keys come before a profile.
		t.Setenv("AWS_PROFILE", name)
		require.NoError(t, put("", "true"))
		require.Regexp(t, `^/bucket\d+/file .*Credential=env-id/\d+/profile-region/`, seen.Load())
	}
}
