//go:build !linux

package store

import "os"

func dropFromCache(*os.File, int64, int64) {}
