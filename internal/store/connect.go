package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

// provider is one kind of object store.
type provider struct {
	options []option
	// connect fills in the parts of b that are the provider's own.
	connect func(ctx context.Context, b *bucket, s settings, client *http.Client) error
}

var providers = map[string]provider{
	"s3":    {slices.Concat(commonOptions, s3Options), connectS3},
	"gs":    {slices.Concat(commonOptions, gcsOptions), connectGCS},
	"az":    {slices.Concat(commonOptions, azureOptions), connectAzure},
	"abfss": {slices.Concat(commonOptions, azureOptions), connectAzure},
}

// connection is this process's client for one bucket under one set of options.
type connection struct {
	sync.Mutex
	bucket *bucket
}

// connections are those used last. One that is dropped serves whoever has it still.
var connections, _ = lru.New[string, *connection](256)

func connectionOf(p Path) *connection {
	// fmt prints a map in the order of its keys.
	key := fmt.Sprintf("%q %q %q", p.Scheme, p.Bucket, p.access())
	c := new(connection)
	if known, ok, _ := connections.PeekOrAdd(key, c); ok {
		connections.Get(key) // which counts as a use
		return known
	}
	return c
}

// bucketPath parses what follows the scheme. Its errors do not repeat that text,
// in which a user may have put a secret.
func bucketPath(scheme, rest string, options map[string]string) (Path, error) {
	provider, known := providers[scheme]
	switch {
	case scheme == "s3+ddb":
		return dynamoDBPath(rest, options)
	case !known:
		return Path{}, fmt.Errorf("%s:// is not a supported store (s3, s3+ddb, gs, az, abfss and file are)", scheme)
	case strings.ContainsAny(rest, "?#"):
		return Path{}, fmt.Errorf("a %s:// URI cannot hold ? or #: give settings as storage options, and write %%3F or %%23 in a name", scheme)
	}
	name, escaped, _ := strings.Cut(rest, "/")
	if name == "" || strings.Contains(name, ":") || strings.Contains(name, "@") && (scheme == "s3" || scheme == "gs") {
		return Path{}, fmt.Errorf("a %s:// URI must begin with the name of a bucket, without credentials or port", scheme)
	}
	key, err := url.PathUnescape(escaped)
	if err != nil || slices.Contains(strings.Split(key, "/"), "..") {
		return Path{}, fmt.Errorf("the path in a %s:// URI cannot hold .., and must write %% as %%25", scheme)
	}
	p := Path{Scheme: scheme, Bucket: name, Key: path.Clean("/" + key)[1:]}
	p.Options, err = portable(provider.options, options)
	return p, err
}

var endpointOptions = []string{"aws_endpoint", "google_base_url", "azure_storage_endpoint", "dynamodb_endpoint"}

// checkEndpoints keeps credentials out of the options that count as public.
func checkEndpoints(s settings) error {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		o, _ := anyOption(name)
		first, _, _ := strings.Cut(o.names, " ")
		u, err := url.Parse(s[name])
		if slices.Contains(endpointOptions, first) && s[name] != "" && (err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Scheme != "http" && u.Scheme != "https") {
			return fmt.Errorf("storage option %q must be an http:// or https:// URL, without credentials or query", name)
		}
	}
	return nil
}

func (s settings) checkEncrypted(endpoint string) error {
	if strings.HasPrefix(strings.ToLower(endpoint), "http:") && !s.on("allow_http") {
		return fmt.Errorf("%s is not encrypted; set the storage option allow_http=true to use it", endpoint)
	}
	return nil
}

func openBucket(ctx context.Context, p Path) (*bucket, error) {
	c := connectionOf(p)
	c.Lock()
	defer c.Unlock()
	if c.bucket == nil {
		b := &bucket{sender: newSender(), root: Path{Scheme: p.Scheme, Bucket: p.Bucket, Options: p.access()}}
		if err := b.connect(ctx); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			// One worker without credentials says nothing against the others' work.
			return nil, errclass.Mark(fmt.Errorf("connect to %s: %s", b.root, b.redact(err)), errclass.ErrTransient)
		}
		c.bucket = b
	}
	return c.bucket, nil
}

func (b *bucket) connect(ctx context.Context) (err error) {
	provider, known := providers[b.root.Scheme]
	if !known {
		return errors.New("it is not a supported store")
	}
	if forgotten(b.root.Options) {
		return errForgotten
	}
	var s settings
	if b.isVended() {
		s, b.settings, err = b.vendedSettings(ctx, provider.options)
	} else {
		s, err = b.resolve(provider.options, withSecrets(b.root.Options))
		b.settings = func(context.Context) (settings, time.Time, error) { return s, time.Time{}, nil }
	}
	if err != nil {
		return err
	}
	client, err := b.configure(s)
	if err != nil {
		return err
	}
	return provider.connect(ctx, b, s, client)
}

func (b *bucket) isVended() bool { return b.root.Options[namespaceOption] != "" }

// resolve returns what the options and the environment say together.
func (b *bucket) resolve(known []option, options map[string]string) (settings, error) {
	s, secrets, err := sortOptions(known, options)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(addEnvironment(known, s, secrets), checkEndpoints(s)); err != nil {
		return nil, err
	}
	for name, value := range secrets {
		// A header such as "1" is no secret, and would blot out much else.
		if s[name] = value; value != "" && (len(value) > 4 || !strings.HasPrefix(name, headerPrefix)) {
			b.hide(value)
		}
	}
	for _, name := range endpointOptions {
		if err := s.checkEncrypted(s[name]); err != nil {
			return nil, err
		}
	}
	return s, nil
}
