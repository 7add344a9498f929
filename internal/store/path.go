// Package store reads and writes files on local disk and in object stores.
//
// A [Path] names a file or folder and is all that a caller holds. It is a plain
// value that can travel in a job graph; connections are made on first use and
// shared within the process. A missing file is [io/fs.ErrNotExist], and a lost
// [Path.PutIfAbsent] is [io/fs.ErrExist].
package store

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// Path is a file or folder in some store.
type Path struct {
	// Scheme is empty for local disk.
	Scheme string `json:"scheme,omitempty"`
	Bucket string `json:"bucket,omitempty"`
	// Key is an absolute path on local disk, and has no leading slash in a bucket.
	Key string `json:"key"`
	// DynamoDBTable is that of an s3+ddb:// URI, whose Scheme is s3.
	DynamoDBTable string `json:"dynamodb_table,omitempty"`
	// Options holds the storage options, with an id in place of the secret ones.
	Options map[string]string `json:"options,omitempty"`
}

var schemePrefix = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+)://`)

var uriEscaper = strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23")

// Parse resolves a local path or a URI. Options take Lance's names. Secrets
// among them stay in this process, and are not part of the result.
func Parse(uri string, options map[string]string) (Path, error) {
	if uri == "" {
		return Path{}, errors.New("the path is empty")
	}
	if err := checkOptionNames(options); err != nil {
		return Path{}, err
	}
	match := schemePrefix.FindStringSubmatch(uri)
	if match == nil {
		return localPath(uri, options)
	}
	scheme, rest := strings.ToLower(match[1]), uri[len(match[0]):]
	if scheme != "file" {
		return bucketPath(scheme, rest, options)
	}
	name, err := url.PathUnescape(strings.TrimPrefix(rest, "localhost"))
	if err != nil || !strings.HasPrefix(name, "/") {
		return Path{}, fmt.Errorf("%q is not a valid file URI: write file:///absolute/path", uri)
	}
	return localPath(name, options)
}

func localPath(name string, options map[string]string) (Path, error) {
	abs, err := filepath.Abs(name)
	if err == nil {
		options, err = portable(nil, options)
	}
	return Path{Key: filepath.ToSlash(abs), Options: options}, err
}

// IsLocal reports whether p is on this machine's file system.
func (p Path) IsLocal() bool { return p.Scheme == "" }

// String returns p in a form that [Parse] accepts.
func (p Path) String() string {
	if p.DynamoDBTable != "" {
		return "s3+ddb" + strings.TrimPrefix(p.address(), "s3") + dynamoDBQuery + p.DynamoDBTable
	}
	return p.address()
}

func (p Path) address() string {
	if p.IsLocal() {
		return p.Key
	}
	return p.Scheme + "://" + path.Join(p.Bucket, uriEscaper.Replace(p.Key))
}

// Base returns the last element of p.
func (p Path) Base() string { return path.Base(p.Key) }

// Join appends elements that this module chose itself. For a name that was
// read from a file, use [Path.Inside].
func (p Path) Join(elems ...string) Path {
	p.Key = path.Join(p.Key, path.Join(elems...))
	return p
}

// Inside returns the file with the given relative name under p, and refuses a
// name that would lead anywhere else.
func (p Path) Inside(name string) (Path, error) {
	if !filepath.IsLocal(name) || path.Clean(name) == "." || strings.ContainsRune(name, 0) {
		return Path{}, fmt.Errorf("file name %q leads outside %s", name, p)
	}
	return p.Join(name), nil
}
