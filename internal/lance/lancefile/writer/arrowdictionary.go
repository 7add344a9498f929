package writer

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

// KeyCapacity returns how many values the keys of an Arrow dictionary can number, and
// whether that is few. Stock Lance lays the dictionaries of all pages in a batch end to
// end, and fails if the keys cannot number the sum. So a column with few gets one page.
func KeyCapacity(keys arrow.DataType) (capacity int, few bool) {
	width := min(keys.(arrow.FixedWidthDataType).BitWidth(), 32)
	if arrow.IsSignedInteger(keys.ID()) {
		width--
	}
	return 1 << width, width <= 16
}

// stagedDictionary joins the dictionaries of the batches in a page. It keeps their
// order, which is that of the categories in pandas.
type stagedDictionary struct {
	items   values
	numbers map[string]uint32
}

// nullItem stands for a dictionary's value that is null.
const nullItem = math.MaxUint32

// add returns the number of each of a dictionary's values.
func (d *stagedDictionary) add(dictionary *source, numbers []uint32) []uint32 {
	value := values{shape: d.items.shape}
	for i := range dictionary.Len() {
		if !dictionary.valid(i) {
			numbers = append(numbers, nullItem)
			continue
		}
		value.clear(value.shape)
		value.copyFrom(dictionary, nil, i, i+1)
		number, known := d.numbers[string(value.data)]
		if !known {
			number = uint32(d.items.n)
			d.numbers[string(value.data)] = number
			d.items.add(value.data)
		}
		numbers = append(numbers, number)
	}
	return numbers
}

// addKeys stages a range of a dictionary array.
func (s *shredder) addKeys(src *source, start, end int, rep uint16) error {
	st, dictionary := s.staged, &s.inner[0]
	if len(s.numbers) == 0 {
		s.numbers = st.dictionary.add(dictionary, s.numbers)
	}
	for i := start; i < end; i, rep = i+1, 0 {
		switch key := s.key(src, i); {
		case key < 0 || key >= dictionary.Len():
			return fmt.Errorf("key %d is outside a dictionary of %d values", key, dictionary.Len())
		case s.numbers[key] != nullItem:
			s.addLevels(1, rep, 0, 0)
			st.data, st.n = le.AppendUint32(reserve(st.data, 4), s.numbers[key]), st.n+1
		default:
			if err := s.addNulls(len(s.path)-1, 1, rep); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *shredder) key(src *source, i int) int {
	size := s.shape.keys.Bytes()
	var word [8]byte
	copy(word[:], src.main[(src.offset+i)*size:][:size])
	key := int(le.Uint64(word[:]))
	if arrow.IsSignedInteger(s.shape.keys.ID()) {
		return key << (64 - 8*size) >> (64 - 8*size)
	}
	return key
}

// arrowKeys returns keys of their declared size into e.interner.items, which
// it fills with the items that the page uses.
func (e *encoder) arrowKeys(p *page) (*values, error) {
	numbers, staged := arrow.GetData[uint32](p.data), &e.staged.dictionary.items
	isNull := make([]bool, 0, p.n)
	for level := range p.levels {
		if p.hasSlot(level) {
			isNull = append(isNull, p.defAt(level) != 0)
		}
	}
	keyOf := make([]uint32, staged.n)
	for i, number := range numbers {
		if !isNull[i] {
			keyOf[number] = 1
		}
	}
	t := &e.interner
	t.reset(staged.shape, 0)
	for number, used := range keyOf {
		if used == 1 {
			keyOf[number] = uint32(t.items.n)
			t.items.add(staged.at(number))
		}
	}
	var key uint32
	for i, number := range numbers {
		if !isNull[i] {
			key = keyOf[number]
		} else if e.unnested {
			key = uint32(t.items.n)
		}
		t.keys = append(t.keys, key)
	}
	if e.unnested && p.hasNulls() {
		t.items.addEmpty(1) // in 2.0 a null is one more item, the last
	}
	if capacity, few := KeyCapacity(p.keys); few && e.dictionaryItems+t.items.n > capacity {
		return nil, fmt.Errorf("its dictionaries have %d values together, and %s keys can number %d", e.dictionaryItems+t.items.n, p.keys, capacity)
	}
	return t.keysAs(p.keys.Bytes()), nil
}
