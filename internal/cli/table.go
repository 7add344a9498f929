package cli

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/lancebeam/lancebeam/internal/failure"
	"github.com/lancebeam/lancebeam/lanceio"
)

type tableFlags struct {
	uri, version, branch string
	storage              []string
}

// TableFlags defines the flags that name a table.
func (c *Call) TableFlags() {
	c.Flags.StringVar(&c.table.uri, "dataset", "", "the table: a path, or a file://, s3://, gs:// or az:// `URI`")
	c.Flags.StringVar(&c.table.version, "dataset_version", "", "read this `VERSION` or tag (default: the newest)")
	c.Flags.StringVar(&c.table.branch, "branch", "", "work on the branch of this `NAME`")
	c.StorageFlag()
}

// StorageFlag defines --storage_option, for a command that names no table.
func (c *Call) StorageFlag() {
	c.Flags.StringArrayVar(&c.table.storage, "storage_option", nil, "a Lance storage option, as `KEY=VALUE`; repeats")
}

// StorageOptions returns what --storage_option gave.
func (c *Call) StorageOptions() map[string]string {
	options := map[string]string{}
	for _, option := range c.table.storage {
		if key, value, ok := strings.Cut(option, "="); ok {
			options[key] = value
		}
	}
	return options
}

// checkStorageOptions does not repeat what it refuses, which may be a secret.
func (c *Call) checkStorageOptions() error {
	for _, option := range c.table.storage {
		if key, _, ok := strings.Cut(option, "="); option != "" && (!ok || key == "") {
			return failure.Mark(errors.New("--storage_option takes KEY=VALUE"), failure.ErrUsage)
		}
	}
	return nil
}

// OpenTable opens the table that the flags name.
func (c *Call) OpenTable(ctx context.Context) (*lanceio.Table, error) {
	if err := c.Require("dataset"); err != nil {
		return nil, err
	}
	options := []lanceio.Option{lanceio.WithStorageOptions(c.StorageOptions())}
	if c.table.branch != "" {
		options = append(options, lanceio.WithBranch(c.table.branch))
	}
	switch number, err := strconv.ParseInt(c.table.version, 10, 64); {
	case c.table.version == "":
	case err != nil:
		options = append(options, lanceio.WithTag(c.table.version))
	case number < 1:
		return nil, failure.Usagef("--dataset_version must be a tag or a number from 1 on, not %d", number)
	default:
		options = append(options, lanceio.WithVersion(uint64(number)))
	}
	return lanceio.Open(ctx, c.table.uri, options...)
}
