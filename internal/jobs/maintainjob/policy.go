package maintainjob

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lancebeam/lancebeam/cleanup"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/maintain"
)

// The parts of the work that can be skipped.
const (
	skipCompact = "compact"
	skipIndex   = "index"
	skipRetrain = "retrain"
	skipCleanup = "cleanup"
)

// Skippable returns the values of [maintain.Options.Skip].
func Skippable() []string { return []string{skipCompact, skipIndex, skipRetrain, skipCleanup} }

// The keys of a table's config. A compaction has its own, under lance.compaction.
const (
	olderThanKey = "lance.auto_cleanup.older_than"
	retainKey    = "lance.auto_cleanup.retain_versions"
	skipKey      = "lancebeam.maintain.skip"
)

const (
	day = 24 * time.Hour
	// defaultAge is that of LanceDB's optimize.
	defaultAge = 7 * day
)

// policy is what the user asks for, with the table's config filled in.
type policy struct {
	maintain.Options
	workDir string
	limits  pool.Limits
}

// Check refuses options that are wrong for any table.
func Check(p maintain.Options) error {
	if p.RetainVersions < 0 || p.LanceVersion < 0 || p.OlderThan != nil && *p.OlderThan < 0 {
		return errclass.Usagef("an age, the versions to retain and the Lance version must not be negative")
	}
	for _, part := range p.Skip {
		if !slices.Contains(Skippable(), part) {
			return errclass.Usagef("%q cannot be skipped: the steps that can are %s", part, strings.Join(Skippable(), ", "))
		}
	}
	return nil
}

func (p policy) skips(part string) bool { return slices.Contains(p.Skip, part) }

func (p policy) cleanUp(explain bool) cleanup.Options {
	return cleanup.Options{OlderThan: p.OlderThan, RetainVersions: p.RetainVersions, WorkDir: p.workDir, Explain: explain}
}

// newPolicy fills in the rest. Each bound on a clean-up keeps versions, so one in the
// config holds until a flag replaces that very one.
func newPolicy(options maintain.Options, workDir string, limits pool.Limits, config func(key string) string) (policy, error) {
	p := policy{options, workDir, limits}
	if err := Check(options); err != nil {
		return p, err
	}
	invalid := func(key, wanted string) (policy, error) {
		return p, fmt.Errorf("the table's config has %s = %q, which is not %s", key, config(key), wanted)
	}
	p.Skip = slices.Concat(p.Skip, strings.Fields(strings.ReplaceAll(config(skipKey), ",", " ")))
	if Check(p.Options) != nil {
		return invalid(skipKey, "a list of "+strings.Join(Skippable(), ", "))
	}
	if text := config(olderThanKey); text != "" && p.OlderThan == nil {
		age, ok := parseAge(text)
		if p.OlderThan = &age; !ok {
			return invalid(olderThanKey, "a length of time, such as 14days")
		}
	}
	if text := config(retainKey); text != "" && p.RetainVersions == 0 {
		var err error
		if p.RetainVersions, err = strconv.Atoi(text); err != nil || p.RetainVersions < 1 {
			return invalid(retainKey, "a whole number, 1 or more")
		}
	}
	if p.RetainVersions == 0 {
		p.OlderThan = cmp.Or(p.OlderThan, new(defaultAge))
	}
	return p, nil
}

var (
	ageTerm  = regexp.MustCompile(`^\s*(\d+(?:\.\d+)?)\s*(\pL+)\s*`)
	ageUnits = map[time.Duration]string{
		time.Nanosecond: "ns nsec nanos", time.Microsecond: "us µs usec", time.Millisecond: "ms msec millis",
		time.Second: "s sec secs second seconds", time.Minute: "m min mins minute minutes", time.Hour: "h hr hrs hour hours",
		day: "d day days", 7 * day: "w wk wks week weeks", day * 3044 / 100: "M month months", day / 4 * 1461: "y yr yrs year years",
	}
)

// parseAge reads a length of time as stock Lance does, such as "14days" or "1h 30m".
func parseAge(text string) (_ time.Duration, ok bool) {
	var total float64
	for rest := text; rest != "" && text != "0"; {
		term := ageTerm.FindStringSubmatch(rest)
		if term == nil {
			return 0, false
		}
		var unit time.Duration
		for length, names := range ageUnits {
			if slices.Contains(strings.Fields(names), term[2]) {
				unit = length
			}
		}
		count, err := strconv.ParseFloat(term[1], 64)
		if total, rest = total+count*float64(unit), rest[len(term[0]):]; err != nil || unit == 0 || total >= math.MaxInt64 {
			return 0, false
		}
	}
	return time.Duration(total), true
}
