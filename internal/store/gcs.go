package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/storage"
	"github.com/google/uuid"
	"gocloud.dev/blob/gcsblob"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/googleapi"
	googleoption "google.golang.org/api/option"
)

// composeLimit is the most objects that GCS joins in one request.
const composeLimit = 32

type gcsAPI struct {
	bucket *bucket
	handle *storage.BucketHandle
}

func connectGCS(ctx context.Context, b *bucket, s settings, client *http.Client) error {
	ctx = context.WithoutCancel(ctx) // the client outlives this call
	client.Transport = readAsStored{client.Transport}
	if !s.on("google_skip_signature") {
		if _, err := googleTokens(ctx, s); err != nil {
			return err
		}
		tokens := renewGoogle(b.retryPolicy, b.settings)
		client.Transport, b.forgetCredentials = googleTransport{client.Transport, tokens}, tokens.forget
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
	b.api, b.parts = &gcsAPI{b, gcs.Bucket(b.root.Bucket)}, partRules{whole: true}
	b.blobs, err = gcsblob.OpenBucket(ctx, nil, b.root.Bucket, &gcsblob.Options{Client: gcs})
	return err
}

// readAsStored keeps GCS from unpacking an object with Content-Encoding: gzip, which
// would then have neither its listed size nor ranges. The SDK's ReadCompressed fails
// with the JSON API.
type readAsStored struct{ http.RoundTripper }

func (t readAsStored) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Get("alt") == "media" {
		request = request.Clone(request.Context())
		request.Header.Set("Accept-Encoding", "gzip")
	}
	return t.RoundTripper.RoundTrip(request)
}

// renewGoogle makes a source for each fetch, since one that has a token holds on to it.
func renewGoogle(policy retryPolicy, fetch fetchSettings) *renewed[*oauth2.Token] {
	return &renewed[*oauth2.Token]{policy: policy, fetch: func(ctx context.Context) (*oauth2.Token, time.Time, error) {
		s, expires, err := fetch(ctx)
		if err != nil {
			return nil, expires, err
		}
		// Some sources take only their client from the context.
		source, err := googleTokens(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: policy.stall}), s)
		if err != nil {
			return nil, time.Time{}, err
		}
		token, err := source.Token()
		if err != nil {
			return nil, time.Time{}, err
		}
		return token, earlier(expires, token.Expiry), nil
	}}
}

// googleTransport is an oauth2.Transport whose wait for a token can be cancelled.
type googleTransport struct {
	http.RoundTripper
	tokens *renewed[*oauth2.Token]
}

func (t googleTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := t.tokens.get(request.Context())
	if err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	request = request.Clone(request.Context())
	token.SetAuthHeader(request)
	return t.RoundTripper.RoundTrip(request)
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

func (w *gcsAPI) put(ctx context.Context, key string, data []byte, ifAbsent bool) error {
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

func (w *gcsAPI) remove(ctx context.Context, key string) error {
	return w.handle.Object(key).Delete(ctx)
}

func (*gcsAPI) classify(err error) failure {
	// Through gocloud's wrapping, which ShouldRetry cannot undo.
	if reply, ok := errors.AsType[*googleapi.Error](err); ok {
		err = reply
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed
	}
	// An upload that arrived damaged has no code of its own.
	if storage.ShouldRetry(err) || strings.Contains(err.Error(), "match calculated CRC32C") {
		return transient
	}
	return final
}

// gcsMultipart keeps each uploaded part as an object of its own, in a folder
// beside the file, until they are composed. A token is an object's name.
type gcsMultipart struct {
	*gcsAPI
	key, folder string
}

func (w *gcsAPI) begin(_ context.Context, key string) (multipart, error) {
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
	return m.bucket.send(ctx, request{verbJoin, key, joinAllowance}, func(ctx context.Context) error {
		_, err := m.handle.Object(key).ComposerFrom(sources...).Run(ctx)
		return err
	})
}

func (m *gcsMultipart) abort(ctx context.Context) { _ = m.bucket.RemoveAll(ctx, m.folder) }
