package compactjob

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
)

const (
	// A piece of this many rows, or bytes, has full pages and is worth a task.
	pieceRows  = 1 << 19
	pieceBytes = 256 << 20
	// pieceFragments bounds a task's metadata.
	pieceFragments = 4096
	// goodColumnBytes is the least that a column should have on average for its pages to be copied.
	goodColumnBytes = 1 << 20
)

// Place says that a piece is number Number of the Count that make new fragment number Fragment.
type Place struct {
	Fragment, Number, Count int
}

// GroupKey groups pieces by fragment.
func (p Place) GroupKey() string { return strconv.Itoa(p.Fragment) }

// Position tells repeated attempts at a piece from other pieces.
func (p Place) Position() int { return p.Number }

// Task is the rows of one piece.
type Task struct {
	Place
	Table lance.Excerpt
	Rows  []lance.LiveRows
	// Copy says that Rows is one whole fragment, whose pages may be copied.
	// BesideCopy says that of some piece of the new fragment.
	Copy, BesideCopy bool `json:",omitempty"`
}

// Size returns the task's rows.
func (t Task) Size() (rows int64) {
	for _, some := range t.Rows {
		rows += some.End - some.Start
	}
	return rows
}

// stretch is live rows of one fragment.
type stretch struct {
	source
	start, end int64
}

// take removes the first rows from some stretches, and returns them.
func take(from *[]stretch, rows int64) (taken []stretch) {
	for rows > 0 && len(*from) > 0 {
		next := &(*from)[0]
		n := min(rows, next.end-next.start)
		if n > 0 {
			taken = append(taken, stretch{next.source, next.start, next.start + n})
		}
		if rows, next.start = rows-n, next.start+n; next.start == next.end {
			*from = (*from)[1:]
		}
	}
	return taken
}

// cutFragment divides the rows of one new fragment into pieces. One that copies
// takes a stretch whole, and the rows between those are shared out evenly. A
// fragment that must be written whole is one piece.
func cutFragment(rows []stretch, copies func(stretch) bool, whole bool) (tasks []Task) {
	add := func(some []stretch, copied bool) {
		task := Task{Copy: copied}
		for _, s := range some {
			task.Rows = append(task.Rows, lance.LiveRows{Fragment: s.ID, Start: s.start, End: s.end})
		}
		tasks = append(tasks, task)
	}
	if whole && !copies(rows[0]) {
		add(rows, false)
		return tasks
	}
	for len(rows) > 0 {
		if copies(rows[0]) {
			add(rows[:1], true)
			rows = rows[1:]
			continue
		}
		var n int
		var count, bytes int64
		for ; n < min(len(rows), pieceFragments) && !copies(rows[n]); n++ {
			count, bytes = count+rows[n].end-rows[n].start, bytes+rows[n].liveBytes(rows[n].end-rows[n].start)
		}
		pieces := max((count-1)/pieceRows, bytes/pieceBytes) + 1
		for left := rows[:n]; len(left) > 0; {
			add(take(&left, (count-1)/pieces+1), false)
		}
		rows = rows[n:]
	}
	return tasks
}

// addTasks numbers the new fragments from 0, and cuts each into tasks.
func (p *Plan) addTasks(rewriter lance.Rewriter) (tasks []Task, err error) {
	columns := int64(p.Table.Schema().NumFields())
	var refusal error
	copies := func(s stretch) bool {
		obstacle := rewriter.CopyObstacle(s.ID)
		if obstacle == "" && s.end-s.start < s.rows() {
			obstacle = "its rows go to two new fragments"
		}
		if obstacle != "" && p.settings.Mode == forceCopy {
			refusal = cmp.Or(refusal, fmt.Errorf("the pages of fragment %d cannot be copied, because %s: use another compaction_mode than %s", s.ID, obstacle, forceCopy))
		}
		return obstacle == "" && p.settings.Mode != reencode && (p.settings.Mode != "" || s.bytes >= columns*goodColumnBytes)
	}
	for _, g := range p.groups {
		var moved rowids.Group
		var left []stretch
		for _, f := range g {
			moved.Before, left = append(moved.Before, rowids.Member{ID: f.ID, Rows: f.rows()}), append(left, stretch{f, 0, f.rows()})
		}
		for _, rows := range p.settings.outputs(g) {
			cut := cutFragment(take(&left, rows), copies, rewriter.OnePiece())
			for i := range cut {
				cut[i].Place = Place{p.Steps.Fragments, i, len(cut)}
				cut[i].BesideCopy = slices.ContainsFunc(cut, func(t Task) bool { return t.Copy })
				var ids []uint32
				for _, some := range cut[i].Rows {
					ids = append(ids, some.Fragment)
				}
				if cut[i].Table, err = p.Table.WholeExcerpt(ids); err != nil {
					return nil, err
				}
			}
			moved.After, tasks = append(moved.After, rowids.Member{ID: uint32(p.Steps.Fragments), Rows: rows}), append(tasks, cut...)
			p.Steps.Fragments++
		}
		p.outline.Groups = append(p.outline.Groups, moved)
	}
	return tasks, refusal
}
