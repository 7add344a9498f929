package jsonindex

import (
	"context"
	"encoding/json"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/store"
)

func (kind) Build(ctx context.Context, env indexkind.Env, rows indexkind.Rows) (part indexkind.Part, _ error) {
	in, env, err := enter(env)
	if err != nil {
		return part, err
	}
	err = in.withValues(rows, func(values indexkind.Rows) (err error) {
		part, err = in.kind.Build(ctx, env, values)
		return err
	})
	return part, err
}

func (kind) Import(ctx context.Context, env indexkind.Env, segment indexkind.Stored, share indexkind.Share) (indexkind.Part, error) {
	in, env, err := enter(env)
	if err == nil {
		_, segment, err = open(ctx, segment)
	}
	if err != nil {
		return indexkind.Part{}, err
	}
	return in.kind.Import(ctx, env, segment, share)
}

func (kind) Divide(ctx context.Context, env indexkind.Env, parts []indexkind.Part, n int) ([]json.RawMessage, error) {
	in, env, err := enter(env)
	if err != nil {
		return nil, err
	}
	return in.kind.Divide(ctx, env, parts, n)
}

func (kind) Merge(ctx context.Context, env indexkind.Env, parts []indexkind.Part, keyRange json.RawMessage) (indexkind.Part, error) {
	in, env, err := enter(env)
	if err != nil {
		return indexkind.Part{}, err
	}
	return in.kind.Merge(ctx, env, parts, keyRange)
}

func (kind) Join(ctx context.Context, env indexkind.Env, pieces []indexkind.Part, folder store.Path) (indexkind.Output, error) {
	in, env, err := enter(env)
	if err != nil {
		return indexkind.Output{}, err
	}
	out, err := in.kind.Join(ctx, env, pieces, folder)
	if err != nil {
		return out, err
	}
	return in.wrap(out)
}

func (kind) CheckSegment(ctx context.Context, env indexkind.Env, segment indexkind.Stored, share indexkind.Share, sums *indexkind.Checksums) error {
	in, segment, err := open(ctx, segment)
	if err != nil {
		return err
	}
	env.Type = in.values.arrow
	return in.kind.CheckSegment(ctx, env, segment, share, sums)
}

func (kind) CheckRows(ctx context.Context, env indexkind.Env, segment indexkind.Stored, rows indexkind.Rows, sums *indexkind.Checksums) error {
	in, segment, err := open(ctx, segment)
	if err != nil {
		return err
	}
	env.Type = in.values.arrow
	return in.withValues(rows, func(values indexkind.Rows) error { return in.kind.CheckRows(ctx, env, segment, values, sums) })
}
