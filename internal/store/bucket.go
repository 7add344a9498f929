package store

import (
	"context"
	"fmt"
)

func bucketPath(scheme, _ string, _ map[string]string) (Path, error) {
	return Path{}, fmt.Errorf("%s:// is not a supported store", scheme)
}

func openBucket(_ context.Context, p Path) (backend, error) {
	return nil, fmt.Errorf("%s:// is not a supported store", p.Scheme)
}
