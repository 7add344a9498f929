package fulltext

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/fulltext/internal/analyzer"
	"github.com/lancebeam/lancebeam/fulltext/internal/posting"
	"github.com/lancebeam/lancebeam/fulltext/internal/stem"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
)

const (
	// storedSetting holds a segment's params as its metadata has them. Stock Lance merges
	// only segments that agree in all of those, so an adopted segment's are passed on whole.
	storedSetting = "params"

	maxNgramLength = 255
	maxLengthLimit = 1<<31 - 1
)

// config is the part of a segment's params that a build can follow.
type config struct {
	analyzer.Options
	WithPosition bool `json:"with_position"`
	// Source says what a value is: "text", or "json".
	Source    string `json:"lance_tokenizer"`
	BlockSize int    `json:"block_size"`

	// unknown names the other params that are switched on.
	unknown []string
}

// configFrom fills in the defaults.
func configFrom(settings indexkind.Settings) (c config) {
	c.Source, c.BlockSize = "text", posting.BlockSize
	c.Stem = settings.Text("base_tokenizer") != "ngram"
	c.RemoveStopWords = c.Stem
	for _, layer := range []any{kind{}.Params(), settings} {
		_ = json.Unmarshal(indexkind.Encode(layer), &c) // the fields have the types of Params
	}
	if *c.MaxTokenLength == 0 {
		c.MaxTokenLength = nil
	}
	for _, name := range stem.Languages() {
		if strings.EqualFold(name, c.Language) {
			c.Language = name
		}
	}
	return c
}

func parseConfig(params string) (c config, _ error) {
	var fields indexkind.Settings
	if err := json.Unmarshal([]byte(params), &fields); err != nil {
		return c, fmt.Errorf("its params are damaged: %w", err)
	}
	c = configFrom(indexkind.Settings{}.WithText("base_tokenizer", fields.Text("base_tokenizer")))
	if err := json.Unmarshal([]byte(params), &c); err != nil {
		return c, fmt.Errorf("its params are damaged: %w", err)
	}
	known := indexkind.SettingsOf(c)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if value := string(fields[name]); known[name] == nil && value != "false" && value != "null" {
			c.unknown = append(c.unknown, name)
		}
	}
	return c, nil
}

func configOf(spec indexkind.Spec) (config, error) {
	return parseConfig(spec.Settings.Text(storedSetting))
}

// settings returns c as Params would give it.
func (c config) settings() indexkind.Settings {
	c.MaxTokenLength = cmp.Or(c.MaxTokenLength, new(0))
	return indexkind.SettingsOf(indexkind.ParamsOf[Params](indexkind.SettingsOf(c)))
}

// String lists what differs from the defaults.
func (c config) String() string {
	var changed []string
	all, defaults := indexkind.SettingsOf(c), indexkind.SettingsOf(configFrom(nil))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !bytes.Equal(all[name], defaults[name]) {
			changed = append(changed, fmt.Sprintf("%s=%s", name, all[name]))
		}
	}
	return cmp.Or(strings.Join(append(changed, c.unknown...), ", "), "the default settings")
}

// analyzer refuses a config whose tokens it cannot be sure of.
func (c config) analyzer() (a *analyzer.Analyzer, err error) {
	switch {
	case c.Source != "text":
		err = fmt.Errorf("the tokenizer %q is not supported", c.Source)
	case len(c.unknown) > 0:
		err = fmt.Errorf("the setting %q is not supported", c.unknown[0])
	default:
		a, err = analyzer.New(c.Options)
	}
	return a, err
}

func (c config) details() ([]byte, error) {
	details := &indexpb.InvertedDetails{
		BaseTokenizer: &c.BaseTokenizer, Language: string(indexkind.Encode(c.Language)), WithPosition: c.WithPosition,
		LowerCase: c.LowerCase, Stem: c.Stem, RemoveStopWords: c.RemoveStopWords, AsciiFolding: c.ASCIIFolding,
		MinNgramLength: uint32(c.MinNgramLength), MaxNgramLength: uint32(c.MaxNgramLength), PrefixOnly: c.PrefixOnly,
		BlockSize: new(uint32(posting.BlockSize)), FormatVersion: new(uint32(formatVersion)),
	}
	if c.MaxTokenLength != nil {
		details.MaxTokenLength = new(uint32(*c.MaxTokenLength))
	}
	return proto.Marshal(details)
}

func (kind) Prepare(_ context.Context, spec *indexkind.Spec, target indexkind.Target) error {
	if !spec.Adopted {
		c := configFrom(spec.Settings)
		if err := c.check(); err != nil {
			return err
		}
		spec.Settings = c.settings().WithText(storedSetting, string(indexkind.Encode(c)))
	}
	// Merging needs no tokenizer, and so works for any.
	if target.OnlyImports && spec.Adopted {
		return nil
	}
	c, err := configOf(*spec)
	if err != nil {
		return err
	}
	if _, err := c.analyzer(); err != nil {
		return fmt.Errorf("%w: refresh it in stock Lance, with optimize_indices", err)
	}
	if column, _ := target.Table.Column(target.Column); jsonb.IsStored(column.Field) {
		return errors.New(`only stock Lance searches the text of JSON: use create_scalar_index(column, "INVERTED") in pylance`)
	}
	return checkType(target.Type)
}

// check is for a new index.
func (c config) check() error {
	if _, err := c.analyzer(); err != nil {
		if family, _, _ := strings.Cut(c.BaseTokenizer, "/"); slices.Contains([]string{"icu", "jieba", "lindera", "code"}, family) {
			return errclass.Usagef(`%w: build it in stock Lance, with create_scalar_index(column, "INVERTED", base_tokenizer=%q)`, err, c.BaseTokenizer)
		}
		return errclass.Usagef("%w", err)
	}
	if c.WithPosition && c.BaseTokenizer == "ngram" {
		return errclass.Usagef("n-grams have no positions: leave out with_position")
	}
	return cmp.Or(
		indexkind.CheckCount("max_token_length", *cmp.Or(c.MaxTokenLength, new(0)), maxLengthLimit),
		indexkind.CheckCount("min_ngram_length", c.MinNgramLength, maxNgramLength),
		indexkind.CheckCount("max_ngram_length", c.MaxNgramLength, maxNgramLength),
	)
}

func (kind) Adopt(ctx context.Context, spec *indexkind.Spec, stored indexkind.Stored) error {
	s, err := openSegment(ctx, stored)
	if err != nil {
		return err
	}
	has, asked := s.settings(), configFrom(spec.Settings).settings()
	for _, name := range slices.Sorted(maps.Keys(spec.Settings)) {
		if !bytes.Equal(has[name], asked[name]) {
			return fmt.Errorf("it has %s=%s, not %s: rebuild the whole index to change that", name, cmp.Or(string(has[name]), "null"), asked[name])
		}
	}
	spec.Settings, spec.IndexKey = has.WithText(storedSetting, s.params), s.String()
	return nil
}
