package store

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

// errTooLarge marks a file that is over its reader's limit.
var errTooLarge = errors.New("too large")

// explain takes only what the error says of a file as permanent: after anything else,
// a job keeps its finished work.
func (b *bucket) explain(r request, status int, err error) error {
	text := b.redact(err)
	switch {
	case errors.Is(err, errclass.ErrTruncated), errors.Is(err, errCannotCopy), errors.Is(err, errTooLarge):
	case status == http.StatusRequestedRangeNotSatisfiable:
		err = errclass.ErrTruncated
	case status == http.StatusNotFound && (strings.Contains(text, "NoSuchBucket") || strings.Contains(text, "ContainerNotFound")):
		err = fmt.Errorf("the bucket is missing: %w", fs.ErrNotExist)
	case status == http.StatusNotFound && strings.Contains(text, "NoSuchUpload"):
		err = errclass.Mark(errUploadGone, errclass.ErrTransient)
	case status == http.StatusNotFound:
		err = fs.ErrNotExist
	case status == http.StatusPreconditionFailed && r.verb == verbCreate, strings.Contains(text, "BlobAlreadyExists"):
		err = fs.ErrExist
	case status == http.StatusUnauthorized, status == http.StatusForbidden, strings.Contains(text, "ExpiredToken"):
		err = fmt.Errorf("%w: %s", fs.ErrPermission, text)
	case status == http.StatusNotImplemented && r.verb == verbCopy:
		err = errCannotCopy
	default:
		err = errclass.Mark(errors.New(text), errclass.ErrTransient)
	}
	return err
}
