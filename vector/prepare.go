package vector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

const (
	// maxDefaultPartitions is stock Lance's.
	maxDefaultPartitions = 4096

	maxPartitions    = 1 << 20
	maxPartitionRows = 1 << 40
	// Training holds the centroids about this many times over, and a build half
	// as many. Both leave half of the budget to the rows.
	centroidCopies = 6
	// blockBytes of vectors are some seconds of work at most.
	blockBytes = 1 << 30
)

func (k kind) Adopt(ctx context.Context, spec *indexkind.Spec, stored indexkind.Stored) error {
	p := new(paramsOf(*spec))
	defer func() { spec.Settings = indexkind.SettingsOf(p) }()
	if err := adoptGraph(p, stored); err != nil {
		return err
	}
	if unbuilt, err := stored.Unbuilt(ctx); err != nil {
		return err
	} else if unbuilt {
		return adoptUntrained(spec, p, stored)
	}
	s, err := k.openSegment(ctx, stored)
	if err != nil {
		return err
	}
	s.close()
	spec.ModelPath, spec.ModelID = stored.Folder, s.model.ID()
	spec.IndexKey, spec.MergeKey = "the metric "+s.model.Metric, "model "+spec.ModelID
	return matchModel(p, s.model, "the index")
}

// matchModel takes settings from as much of a model as there is, and refuses those
// that contradict it.
func matchModel(s *Params, m *model.Model, source string) error {
	err := errors.Join(
		agree(&s.Metric, m.Metric, "the metric", source),
		agree(&s.NumPartitions, m.Centroids.Rows, "the number of partitions", source),
	)
	if m.Bits() == 0 {
		return err
	}
	return errors.Join(err,
		agree(&s.NumSubVectors, m.SubVectors, "the number of sub-vectors", source),
		agree(&s.NumBits, m.Bits(), "the number of bits", source),
	)
}

func agree[T comparable](setting *T, value T, what, source string) error {
	var none T
	if *setting != none && value != none && !strings.EqualFold(fmt.Sprint(*setting), fmt.Sprint(value)) {
		return fmt.Errorf("%s is %v in %s, so it cannot be %v", what, value, source, *setting)
	}
	*setting = cmp.Or(value, *setting)
	return nil
}

func (k kind) Prepare(ctx context.Context, spec *indexkind.Spec, target indexkind.Target) error {
	p := new(paramsOf(*spec))
	defer func() { spec.Settings = indexkind.SettingsOf(p) }()
	p.Metric = strings.ToLower(p.Metric)
	if err := k.checkSettings(p, spec.Adopted); err != nil {
		return err
	}
	if err := k.settleGraph(p); err != nil {
		return err
	}
	space, err := model.SpaceOf(target.Type, p.Metric)
	if err != nil {
		return err
	}
	if space.Metric == model.Hamming && !k.quantizer().Binary {
		return fmt.Errorf("its vectors are bytes, which only %s and %s can index", model.Flat, model.HNSWFlat)
	}
	if space.Multi && !target.OnlyImports {
		if spec.EntriesPerRow, err = entriesPerRow(ctx, target, space); err != nil {
			return err
		}
	}
	spec.BlockRows = max(blockBytes/int64(max(space.VectorBytes(), space.Dim))/max(spec.EntriesPerRow, 1), 1)
	switch {
	case p.Model != "":
		err = k.prepareStored(ctx, spec, p, space, target)
	case !spec.Adopted:
		err = k.prepareTraining(ctx, spec, p, space, target)
	}
	if err != nil {
		return err
	}
	p.Metric = cmp.Or(p.Metric, space.Metric)
	most := partitionsThatFit(space, target.Memory)
	if spec.ModelID != "" {
		most *= 2
	}
	if p.NumPartitions > most {
		return fmt.Errorf("a memory budget of %s has room for %d partitions of %d dimensions, not %d: give it more memory",
			humanize.IBytes(uint64(target.Memory)), most, space.Dim, p.NumPartitions)
	}
	if spec.Adopted && !target.OnlyImports {
		spec.BaselineError, err = k.baselineError(ctx, *spec, target)
	}
	return err
}

func (k kind) checkSettings(p *Params, adopted bool) error {
	given := p.Centroids != "" || p.Codebook != ""
	switch {
	case p.Metric != "" && !slices.Contains(model.Metrics, p.Metric):
		return errclass.Usagef("unknown metric %q: the metrics are %s", p.Metric, strings.Join(model.Metrics, ", "))
	case !k.quantizer().HasCodebook && (p.NumSubVectors != 0 || p.Codebook != ""):
		return errclass.Usagef("sub-vectors and codebooks are only for %s and %s", model.PQ, model.HNSWPQ)
	case p.NumBits != 0 && !slices.Contains(k.quantizer().Bits, p.NumBits):
		return errclass.Usagef("a code cannot have %d bits: %s takes 8 or 4, %s 8, %s from 1 to 9, and %s has no codes",
			p.NumBits, model.PQ, model.SQ, model.RQ, model.Flat)
	case given && p.Model != "":
		return errclass.Usagef("a stored model has its own centroids and codebook, so give one or the other")
	case given && adopted:
		return errors.New("the index has its own centroids and codebook, which new segments must use")
	case p.Codebook != "" && p.Centroids == "" && p.Metric != model.Dot:
		return errclass.Usagef("a codebook encodes offsets from centroids, so it needs the centroids that it was trained with")
	}
	return indexkind.CheckCount("the number of partitions", p.NumPartitions, maxPartitions)
}

func partitionsThatFit(space model.Space, memory int64) int {
	room := pool.Limits{Memory: memory, Threads: 1}.Share() / 2
	return int(min(room/centroidCopies, maxModelFile/2) / int64(max(space.VectorBytes(), 4*space.Dim)))
}

// prepareStored sets a build up to use the model that the user named.
func (k kind) prepareStored(ctx context.Context, spec *indexkind.Spec, p *Params, space model.Space, target indexkind.Target) error {
	path, err := store.Parse(p.Model, target.Table.StorageOptions())
	if err != nil {
		return err
	}
	m, err := readModelFile(ctx, path)
	if err != nil {
		return err
	}
	switch c := m.Centroids; {
	case m.Kind != k.name:
		return fmt.Errorf("the model is for an %s index", m.Kind)
	case c.Cols != space.Dim || c.Element != space.Element:
		return fmt.Errorf("the model is for vectors of %d %s values, and the column's have %d %s values",
			c.Length(), c.Element.Type(), space.Length(), space.Element.Type())
	case spec.Adopted && m.ID() != spec.ModelID:
		return fmt.Errorf("the index has model %s, and %s is model %s: build uncommitted segments with it, or rebuild the index",
			spec.ModelID, p.Model, m.ID())
	case !spec.Adopted:
		spec.ModelPath, spec.ModelID = path, m.ID()
	}
	return matchModel(p, m, "the model")
}

// prepareTraining settles the shape of the model that the job will train.
func (k kind) prepareTraining(ctx context.Context, spec *indexkind.Spec, p *Params, space model.Space, target indexkind.Target) error {
	given, err := k.readGiven(ctx, *p, space, target.Table.StorageOptions())
	if err != nil {
		return err
	}
	if err := matchModel(p, given, "the .npy file"); err != nil {
		return err
	}
	spec.InputsID = given.ID()
	if p.NumPartitions == 0 {
		p.NumPartitions = k.defaultPartitions(*spec, *p, space, target)
	}
	if k.name == model.RQ {
		p.NumBits = cmp.Or(p.NumBits, k.quantizer().Bits[0])
		if err := model.CheckRabitDim(space.Dim); err != nil {
			return err
		}
	}
	if k.quantizer().HasCodebook {
		p.NumBits = cmp.Or(p.NumBits, k.quantizer().Bits[0])
		p.NumSubVectors = cmp.Or(p.NumSubVectors, defaultSubVectors(space.Dim, p.NumBits))
		if err := model.CheckSubVectors(space.Dim, p.NumSubVectors, p.NumBits); err != nil {
			return err
		}
	}
	if space.Multi && target.Rows > 0 { // only the sample can tell
		return nil
	}
	return k.checkEnough(*p, target.Rows, "the table")
}

// defaultPartitions is stock Lance's number, or as near to it as the budget allows.
func (k kind) defaultPartitions(spec indexkind.Spec, p Params, space model.Space, target indexkind.Target) int {
	entries := target.SegmentRows * max(spec.EntriesPerRow, 1)
	size, least := k.quantizer().PartitionRows, int64(1)
	if k.hasGraphs() {
		// Partitions are uneven, and the guess of a row's vectors may be half the truth.
		most := k.nodesThatFit(p, space, pool.Limits{Memory: target.Memory})
		if size = graphPartitionRows; entries > most || space.Multi {
			least = entries*unevenness*min(max(spec.EntriesPerRow, 1), 2)/most + 1
		}
	}
	stock := min(entries/cmp.Or(spec.PartitionRows, size), maxDefaultPartitions)
	return int(min(max(stock, least), int64(partitionsThatFit(space, target.Memory))))
}

// defaultSubVectors makes them 16 or else 8 long, as LanceDB does. Where neither
// divides the dimension, they are as long as they can be below 16.
func defaultSubVectors(dim, bits int) int {
	for _, length := range []int{16, 8, 15, 14, 13, 12, 11, 10, 9, 7, 6, 5, 4, 3, 2} {
		if dim%(length*8/bits) == 0 {
			return dim / length
		}
	}
	return dim
}

// checkEnough refuses too few vectors for what has to be trained.
func (k kind) checkEnough(p Params, vectors int64, where string) (err error) {
	switch {
	case k.quantizer().HasCodebook && p.Codebook == "" && vectors < 1<<p.NumBits:
		err = fmt.Errorf("%d-bit PQ needs at least %d vectors to train on, and %s has %d: use IVF_FLAT for so few",
			p.NumBits, 1<<p.NumBits, where, vectors)
	case vectors == 0 && (p.Centroids == "" || k.quantizer().Learns && p.Codebook == ""):
		err = fmt.Errorf("training needs at least 1 vector, and %s has none: add rows first, or use a stored model", where)
	case p.Centroids == "" && vectors < int64(p.NumPartitions):
		err = fmt.Errorf("%d partitions need at least as many vectors to train on, and %s has %d: ask for fewer partitions",
			p.NumPartitions, where, vectors)
	}
	return errclass.Mark(err, errclass.ErrTooFewRows)
}
