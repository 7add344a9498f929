package store

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestCredentialsAreRenewedAheadWhileTheIssuerFailsAndStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy, err := newRetryPolicy(nil)
		require.NoError(t, err)
		fetches := 0
		r := renewed[time.Time]{policy: policy, fetch: func(ctx context.Context) (_, expires time.Time, _ error) {
			switch fetches++; fetches % 3 {
			case 2:
				return expires, expires, errors.New("unavailable")
			case 0:
				<-ctx.Done()
				return expires, expires, ctx.Err()
			}
			expires = time.Now().Add(time.Hour)
			return expires, expires, nil
		}}
		for range 3 * 3600 {
			now := time.Now()
			expires, err := r.get(t.Context())
			require.NoError(t, err)
			require.Equal(t, now, time.Now(), "a request waited")
			require.Greater(t, time.Until(expires), 30*time.Second)
			time.Sleep(time.Second)
		}
		synctest.Wait()
		require.Equal(t, 10, fetches)
	})
}

func TestADefaultRegionIsOnlyWhereToAsk(t *testing.T) {
	signed := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signed <- r.Header.Get("Authorization")
		if w.Header().Set("X-Amz-Bucket-Region", "own-region"); r.Method == http.MethodHead {
			w.WriteHeader(http.StatusMovedPermanently)
		}
	}))
	defer server.Close()
	t.Setenv("AWS_DEFAULT_REGION", "default-region")
	s := settings{"aws_access_key_id": "dummy-id", "aws_secret_access_key": "dummy-secret"}
	require.NoError(t, addEnvironment(s3Options, s, settings{}))
	cfg, err := newS3Config(t.Context(), s)
	require.NoError(t, err)
	require.True(t, cfg.askRegion)

	cfg.endpoint = server.URL // in S3's place
	b := &bucket{sender: newSender(), root: Path{Scheme: "s3", Bucket: "bucket"}}
	b.settings = func(context.Context) (settings, time.Time, error) { return s, time.Time{}, nil }
	_, err = b.configure(s)
	require.NoError(t, err)
	require.NoError(t, cfg.connect(t.Context(), b, s, server.Client()))
	require.NoError(t, b.Put(t.Context(), "file", nil))
	require.Contains(t, <-signed, "/default-region/")
	require.Contains(t, <-signed, "/own-region/")
}
