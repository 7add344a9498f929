package compactjob

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
)

// The modes of compaction. Without one, only large pages are copied.
const (
	reencode  = "reencode"
	tryCopy   = "try_binary_copy"
	forceCopy = "force_binary_copy"
)

// Modes returns the values that a compaction's mode can have.
func Modes() []string { return []string{reencode, tryCopy, forceCopy} }

// Settings are a compaction's options, with the table's config and the defaults filled in.
type Settings struct {
	TargetRows           int64   `json:"target_rows_per_fragment"`
	MaxBytes             int64   `json:"max_bytes_per_file"`
	MinBytes             int64   `json:"min_bytes_per_file"`
	MaterializeDeletions bool    `json:"materialize_deletions"`
	Threshold            float64 `json:"materialize_deletions_threshold"`
	MaxSourceFragments   int64   `json:"max_source_fragments,omitempty"`
	MaxSourceRows        int64   `json:"max_source_rows,omitempty"`
	MaxSourceBytes       int64   `json:"max_source_bytes,omitempty"`
	FileVersion          string  `json:"data_storage_version"`
	Mode                 string  `json:"compaction_mode,omitempty"`
}

const configPrefix = "lance.compaction."

// resolve takes each setting from the options, or else from config.
func resolve(o compact.Options, config func(key string) string, fileVersion lancefile.Version) (Settings, error) {
	var errs []error
	setting := func(name string, given bool, into any) {
		text := config(configPrefix + name)
		if given || text == "" {
			return
		}
		var err error
		switch into := into.(type) {
		case *int64:
			*into, err = strconv.ParseInt(text, 10, 64)
		case *float64:
			*into, err = strconv.ParseFloat(text, 64)
		case *bool:
			*into, err = strconv.ParseBool(text)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s%s is %q", configPrefix, name, text))
		}
	}
	count := func(name string, n int64) int64 {
		if setting(name, n != 0, &n); n < 0 {
			errs = append(errs, errclass.Usagef("%s must be positive, not %d", name, n))
		}
		return n
	}
	s := Settings{
		TargetRows:           cmp.Or(count("target_rows_per_fragment", o.TargetRowsPerFragment), 1<<20),
		MaxBytes:             cmp.Or(count("max_bytes_per_file", o.MaxBytesPerFile), 90<<30),
		MinBytes:             count("min_bytes_per_file", o.MinBytesPerFile),
		MaterializeDeletions: *cmp.Or(o.MaterializeDeletions, new(true)),
		Threshold:            *cmp.Or(o.MaterializeDeletionsThreshold, new(0.1)),
		MaxSourceFragments:   count("max_source_fragments", o.MaxSourceFragments),
		MaxSourceRows:        count("max_source_rows", o.MaxSourceRows),
		MaxSourceBytes:       count("max_source_bytes", o.MaxSourceBytes),
		FileVersion:          cmp.Or(o.DataStorageVersion, config(configPrefix+"data_storage_version"), string(fileVersion)),
		Mode:                 strings.ToLower(cmp.Or(o.CompactionMode, config(configPrefix+"compaction_mode"))),
	}
	setting("materialize_deletions", o.MaterializeDeletions != nil, &s.MaterializeDeletions)
	if o.MaterializeDeletionsThreshold == nil {
		setting("materialize_deletions_threshold", false, &s.Threshold)
		s.Threshold = min(s.Threshold, 1) // stock Lance takes more, and then drops no row either
	}
	// Which version these are depends on the reader's release, so the table keeps its own.
	if alias := strings.ToLower(s.FileVersion); o.DataStorageVersion == "" && (alias == "stable" || alias == "next") {
		s.FileVersion = string(fileVersion)
	}
	s.MinBytes = cmp.Or(s.MinBytes, s.MaxBytes-s.MaxBytes/20)
	return s, cmp.Or(errors.Join(errs...), s.check(fileVersion))
}

// maxTargetRows leaves room for a fragment of nearly twice the target.
const maxTargetRows = math.MaxUint32 / 2

func (s Settings) check(fileVersion lancefile.Version) error {
	switch target := lancefile.Version(s.FileVersion); {
	case s.TargetRows > maxTargetRows:
		return errclass.Usagef("target_rows_per_fragment must be at most %d, not %d", maxTargetRows, s.TargetRows)
	case s.MinBytes > s.MaxBytes:
		return errclass.Usagef("min_bytes_per_file, %d, is above max_bytes_per_file, %d", s.MinBytes, s.MaxBytes)
	case !(s.Threshold >= 0 && s.Threshold <= 1):
		return errclass.Usagef("materialize_deletions_threshold is a share from 0 to 1, not %v", s.Threshold)
	case s.Mode != "" && !slices.Contains(Modes(), s.Mode):
		return errclass.Usagef("unknown compaction_mode %q: the modes are %s", s.Mode, strings.Join(Modes(), ", "))
	case target == fileVersion:
	case target.CheckWritable() != nil:
		return errclass.Usagef("data_storage_version: %w", target.CheckWritable())
	case target < fileVersion:
		return fmt.Errorf("the table has file version %s, and cannot go back to %s", fileVersion, target)
	}
	return nil
}
