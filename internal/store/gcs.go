package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"os"
	"slices"
	"strings"

	"cloud.google.com/go/storage"
	"github.com/google/uuid"
	"gocloud.dev/blob/gcsblob"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	googleoption "google.golang.org/api/option"
)

// composeLimit is the most objects that GCS joins in one request.
const composeLimit = 32

type gcsWrites struct {
	bucket *bucket
	handle *storage.BucketHandle
}

func connectGCS(ctx context.Context, b *bucket, s settings, client *http.Client) error {
	// The client outlives this call, and refreshes its tokens under this context.
	ctx = context.WithoutCancel(ctx)
	if !s.on("google_skip_signature") {
		tokens, err := googleTokens(ctx, s)
		if err != nil {
			return err
		}
		client.Transport = &oauth2.Transport{Source: tokens, Base: client.Transport}
	}
	options := []googleoption.ClientOption{googleoption.WithHTTPClient(client), storage.WithJSONReads()}
	if base := s["google_base_url"]; base != "" {
		options = append(options, googleoption.WithEndpoint(strings.TrimSuffix(base, "/")+"/storage/v1/"))
	}
	gcs, err := storage.NewClient(ctx, options...)
	if err != nil {
		return err
	}
	gcs.SetRetry(storage.WithPolicy(storage.RetryNever))
	b.writes, b.parts = &gcsWrites{b, gcs.Bucket(b.root.Bucket)}, partRules{whole: true}
	b.blobs, err = gcsblob.OpenBucket(ctx, nil, b.root.Bucket, &gcsblob.Options{Client: gcs})
	return err
}

func googleTokens(ctx context.Context, s settings) (oauth2.TokenSource, error) {
	if token := s["google_storage_token"]; token != "" {
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}), nil
	}
	key := []byte(s["google_service_account_key"])
	if file := cmp.Or(s["google_service_account"], s["google_application_credentials"]); len(key) == 0 && file == "" {
		return google.DefaultTokenSource(ctx, storage.ScopeReadWrite)
	} else if len(key) == 0 {
		var err error
		if key, err = os.ReadFile(file); err != nil {
			// The name is left out, in case it is the key itself.
			return nil, fmt.Errorf("read the file of Google credentials: %w", errors.Unwrap(err))
		}
	}
	var header struct{ Type google.CredentialsType }
	if json.Unmarshal(key, &header) != nil {
		return nil, errors.New("the Google credentials are not valid JSON")
	}
	credentials, err := google.CredentialsFromJSONWithType(ctx, key, header.Type, storage.ScopeReadWrite)
	if err != nil {
		return nil, err
	}
	return credentials.TokenSource, nil
}

func (w *gcsWrites) put(ctx context.Context, key string, data []byte, ifAbsent bool) error {
	object := w.handle.Object(key)
	if ifAbsent {
		object = object.If(storage.Conditions{DoesNotExist: true})
	}
	out := object.NewWriter(ctx)
	// Without chunks it is one request.
	out.ChunkSize, out.ContentType = 0, "application/octet-stream"
	out.CRC32C, out.SendCRC32C = crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), true
	_, err := out.Write(data)
	return cmp.Or(out.Close(), err)
}

// gcsMultipart keeps each uploaded part as an object of its own, in a folder
// beside the file, until they are composed. A token is an object's name.
type gcsMultipart struct {
	*gcsWrites
	key, folder string
}

func (w *gcsWrites) begin(_ context.Context, key string) (multipart, error) {
	return &gcsMultipart{w, key, key + ".tmp_" + uuid.NewString()}, nil
}

func (m *gcsMultipart) upload(ctx context.Context, part int, data []byte) (string, error) {
	name := fmt.Sprintf("%s/%d", m.folder, part)
	return name, m.put(ctx, name, data, false)
}

func (*gcsMultipart) copy(_ context.Context, _ int, from span) (string, error) { return from.key, nil }

func (m *gcsMultipart) complete(ctx context.Context, names []string, _ int64) error {
	for level := 0; len(names) > composeLimit; level++ {
		groups := slices.Collect(slices.Chunk(names, composeLimit))
		names = make([]string, len(groups))
		if err := InParallel(ctx, len(groups), parallelRequests, func(ctx context.Context, i int) error {
			names[i] = fmt.Sprintf("%s/%d-%d", m.folder, level, i)
			return m.compose(ctx, names[i], groups[i])
		}); err != nil {
			return err
		}
	}
	if err := m.compose(ctx, m.key, names); err != nil {
		return err
	}
	m.abort(ctx)
	return nil
}

func (m *gcsMultipart) compose(ctx context.Context, key string, names []string) error {
	var sources []*storage.ObjectHandle
	for _, name := range names {
		sources = append(sources, m.handle.Object(name))
	}
	return m.bucket.send(ctx, request{"write", key, joinAllowance}, func(ctx context.Context) error {
		_, err := m.handle.Object(key).ComposerFrom(sources...).Run(ctx)
		return err
	})
}

func (m *gcsMultipart) abort(ctx context.Context) { _ = m.bucket.RemoveAll(ctx, m.folder) }
