// Package fakegcs runs fake-gcs-server inside a test. It is apart from objectstore
// so that only tests which use it have to link it.
package fakegcs

import (
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/testutil/objectstore"
)

// Start returns an empty bucket on loopback.
func Start(t testing.TB) objectstore.Bucket {
	server, err := fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", Host: "127.0.0.1"})
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: objectstore.BucketName})
	return objectstore.Bucket{URI: "gs://" + objectstore.BucketName, Options: map[string]string{
		"google_base_url": server.URL(), "allow_http": "true", "google_storage_token": "dummy-token",
	}}
}
