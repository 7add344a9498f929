package splits

import (
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/lance"
)

// slack keeps rounding errors from adding a split.
const slack = 1e-9

// packer fills splits with rows, in the table's order.
//
// A row's weight is the share of a split that it takes under the tighter limit.
// Each split aims at an equal share of the weight that is left, so that the last
// is no smaller than the rest.
type packer struct {
	*planner
	splits []Split
	// left is the weight that is in no finished split.
	left float64
	open draft
	// lastIDs are the fragments of the last split, whose manifest the next may share.
	lastIDs []uint32
}

// draft is the split being filled.
type draft struct {
	pieces                []rowRun
	rows                  int64
	bytes, weight, target float64
}

// rowRun is a run of a candidate's rows, counted among those rows.
type rowRun struct {
	*candidate
	first, count int64
}

func (p *planner) weigh(s stretch) (perRow float64) {
	if p.MaxRows > 0 {
		perRow = 1 / float64(p.MaxRows)
	}
	if p.MaxBytes > 0 {
		perRow = max(perRow, s.rowBytes/float64(p.MaxBytes))
	}
	return min(perRow, 1)
}

func (p *planner) pack(candidates []*candidate) ([]Split, error) {
	k := &packer{planner: p}
	for _, c := range candidates {
		for _, s := range c.stretches {
			k.left += p.weigh(s) * float64(s.rows)
		}
	}
	k.begin()
	for _, c := range candidates {
		if err := k.add(c); err != nil {
			return nil, err
		}
	}
	err := k.finish()
	return k.splits, err
}

func (k *packer) begin() {
	k.left -= k.open.weight
	k.open = draft{target: math.Inf(1)}
	if splitsLeft := math.Ceil(k.left * (1 - slack)); splitsLeft > 1 {
		k.open.target = k.left / splitsLeft
	}
}

func (k *packer) add(c *candidate) error {
	var first int64
	for _, s := range c.stretches {
		for s.rows > 0 {
			n := k.room(s)
			if n > 0 {
				k.open.take(rowRun{c, first, n}, s.rowBytes, k.weigh(s))
			}
			if first, s.rows = first+n, s.rows-n; s.rows > 0 {
				if err := k.finish(); err != nil {
					return err
				}
				k.begin()
			}
		}
	}
	return nil
}

// room returns how many rows of a stretch the open split takes. An empty one
// takes a row whatever its size.
func (k *packer) room(s stretch) int64 {
	rows := float64(s.rows)
	if weight := k.weigh(s); weight > 0 {
		rows = min(rows, math.Round((k.open.target-k.open.weight)/weight))
	}
	if k.MaxRows > 0 {
		rows = min(rows, float64(k.MaxRows-k.open.rows))
	}
	if free := float64(k.MaxBytes) - k.open.bytes; k.MaxBytes > 0 && rows*s.rowBytes > free {
		rows = math.Floor(free / s.rowBytes)
	}
	if k.open.rows == 0 {
		return int64(max(rows, 1))
	}
	return int64(max(rows, 0))
}

func (d *draft) take(p rowRun, rowBytes, rowWeight float64) {
	if last := len(d.pieces) - 1; last >= 0 && d.pieces[last].candidate == p.candidate {
		d.pieces[last].count += p.count
	} else {
		d.pieces = append(d.pieces, p)
	}
	d.rows += p.count
	d.bytes += rowBytes * float64(p.count)
	d.weight += rowWeight * float64(p.count)
}

// finish turns the draft into a split, or into several if it has too many ranges for one.
func (k *packer) finish() error {
	var b builder
	emit := func() error {
		split, err := k.seal(&b, k.open.bytes*(float64(b.rows)/float64(k.open.rows)))
		k.splits, b = append(k.splits, split), builder{}
		return err
	}
	for _, p := range k.open.pieces {
		var ranges []lance.RowRange
		for start, end := range p.bitmap().Ranges() {
			if b.ranges+len(ranges) == maxRanges {
				b.add(p.candidate, ranges)
				if err := emit(); err != nil {
					return err
				}
				ranges = ranges[:0]
			}
			ranges = append(ranges, lance.RowRange{Start: int64(start), End: int64(end)})
		}
		b.add(p.candidate, ranges)
	}
	if b.rows == 0 {
		return nil
	}
	return emit()
}

func (p rowRun) bitmap() *roaring.Bitmap {
	first, _ := p.rows.Select(uint32(p.first)) // which exist, since the stretches count them
	last, _ := p.rows.Select(uint32(p.first + p.count - 1))
	window := roaring.New()
	window.AddRange(uint64(first), uint64(last)+1)
	return roaring.And(window, p.rows)
}

// builder collects the scans of one split.
type builder struct {
	scans   []Scan
	ids     []uint32
	columns []string
	rows    int64
	ranges  int
	format  int
}

func (b *builder) add(c *candidate, ranges []lance.RowRange) {
	if len(ranges) == 0 {
		return
	}
	if len(b.scans) == 0 || b.scans[len(b.scans)-1].Filter != c.refine.filter {
		b.scans, b.columns = append(b.scans, Scan{Filter: c.refine.filter}), slices.Concat(b.columns, c.refine.stored, c.refine.versions)
	}
	b.format = max(b.format, c.refine.format)
	scan := &b.scans[len(b.scans)-1]
	scan.Fragments, b.ids, b.ranges = append(scan.Fragments, newFragment(c.id, ranges)), append(b.ids, c.id), b.ranges+len(ranges)
	for _, r := range ranges {
		b.rows += r.End - r.Start
	}
}

func (k *packer) seal(b *builder, bytes float64) (Split, error) {
	s := Split{
		Format: b.format, Table: k.table.URI(), Version: k.table.Version(), StorageOptions: k.table.StorageOptions(),
		Rows: b.rows, Bytes: int64(math.Round(bytes)), Columns: k.Columns, Scans: b.scans,
	}
	if len(s.StorageOptions) == 0 {
		s.StorageOptions = nil
	}
	if slices.Equal(b.ids, k.lastIDs) {
		s.Manifest = k.splits[len(k.splits)-1].Manifest
		return s, nil
	}
	excerpt, err := k.table.Excerpt(b.ids, append(b.columns, lance.RowID))
	s.Manifest, k.lastIDs = deflate(excerpt.Manifest), b.ids
	return s, err
}
