package compactjob

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/lance"
)

// source is one of the table's fragments, as planning sees it.
type source struct {
	lance.Fragment
	bytes int64
	// class is the same for fragments that the indexes allow in one group.
	class string
	// held says that it must stay as it is, and outdated that it must be rewritten.
	held, outdated bool
	// segmentRows is the rows of the largest segment that covers it, and remappedRows
	// of the largest that holds its addresses. Only a tiered compaction sets them.
	segmentRows, remappedRows int64
}

func (f source) rows() int64 { return f.PhysicalRows - f.DeletedRows }

// liveBytes estimates the size of n of its rows.
func (f source) liveBytes(n int64) int64 {
	return int64(float64(f.bytes) * float64(n) / float64(max(f.PhysicalRows, 1)))
}

// group is neighbouring fragments that are rewritten together.
type group []source

func (g group) sum(of func(source) int64) (total int64) {
	for _, f := range g {
		total += of(f)
	}
	return total
}

func (g group) rows() int64  { return g.sum(source.rows) }
func (g group) bytes() int64 { return g.sum(func(f source) int64 { return f.bytes }) }

func (g group) ids() *roaring.Bitmap {
	ids := roaring.New()
	for _, f := range g {
		ids.Add(f.ID)
	}
	return ids
}

// needsRewrite reports whether a fragment is worth rewriting by itself.
func (s Settings) needsRewrite(f source) bool {
	return f.outdated || s.MaterializeDeletions && float64(f.DeletedRows) > s.Threshold*float64(f.PhysicalRows)
}

// isCandidate also takes a fragment that is worth joining with its neighbours.
func (s Settings) isCandidate(f source) bool {
	return !f.held && (s.needsRewrite(f) || f.PhysicalRows < s.TargetRows && f.bytes < s.MinBytes)
}

// outputs returns the rows of each fragment that a group makes.
func (s Settings) outputs(g group) []int64 {
	rows := g.rows()
	bytes := g.sum(func(f source) int64 { return f.liveBytes(f.rows()) })
	sizes := make([]int64, min(max(rows/s.TargetRows, (bytes-1)/s.MaxBytes+1), rows))
	for i := range sizes {
		if sizes[i] = rows / int64(len(sizes)); int64(i) < rows%int64(len(sizes)) {
			sizes[i]++
		}
	}
	return sizes
}

// groups chooses what to compact, by stock Lance's rules and two more: a group must
// gain something, and a large fragment is not rewritten for a few more rows.
func (s Settings) groups(fragments []source) (groups []group) {
	for len(fragments) > 0 {
		n := 1
		for s.isCandidate(fragments[0]) && n < len(fragments) && s.isCandidate(fragments[n]) && fragments[n].class == fragments[0].class {
			n++
		}
		if s.isCandidate(fragments[0]) {
			for _, g := range s.cut(fragments[:n]) {
				groups = append(groups, s.aroundLarge(g)...)
			}
		}
		fragments = fragments[n:]
	}
	return s.withinBudget(slices.DeleteFunc(groups, func(g group) bool {
		return !slices.ContainsFunc(g, s.needsRewrite) && len(s.outputs(g)) >= len(g)
	}))
}

// cut divides neighbours wherever both sides have the target's rows.
func (s Settings) cut(all group) (groups []group) {
	start, rows, left := 0, int64(0), all.rows()
	for i, f := range all {
		if rows, left = rows+f.rows(), left-f.rows(); rows >= s.TargetRows && left >= s.TargetRows {
			groups, start, rows = append(groups, all[start:i+1]), i+1, 0
		}
	}
	return append(groups, all[start:])
}

// largeBytes is the size from which a fragment waits until its neighbours have a tenth as much.
const largeBytes = 256 << 20

func (s Settings) aroundLarge(g group) []group {
	total := g.bytes()
	for i, f := range g {
		if f.bytes >= largeBytes && total-f.bytes < f.bytes/10 && !s.needsRewrite(f) {
			return []group{g[:i], g[i+1:]}
		}
	}
	return []group{g}
}

// withinBudget returns the first groups, as far as the bounds of one run allow.
func (s Settings) withinBudget(groups []group) []group {
	var fragments, rows, bytes int64
	over := func(total, most int64) bool { return most > 0 && total > most }
	for i, g := range groups {
		fragments, rows, bytes = fragments+int64(len(g)), rows+g.rows(), bytes+g.bytes()
		if over(fragments, s.MaxSourceFragments) || over(rows, s.MaxSourceRows) || over(bytes, s.MaxSourceBytes) {
			return groups[:i]
		}
	}
	return groups
}
