package columnar

import (
	"fmt"
	"io"
	"reflect"
	"unsafe"

	"github.com/brasa-engine/brasa/internal/format"
)

const (
	// A batch is filled a column at a time, so it should stay in the first-level cache.
	batchBytes = 16 << 10
	// batchHeapBytes shortens a batch of rows that refer to much.
	batchHeapBytes = 256 << 10
	// readAheadBytes is shared by the columns of a row group.
	readAheadBytes = 4 << 20
)

// A File is told which of its bytes will be read.
type File interface {
	io.ReaderAt
	Expect(start, end int64)
}

// A fillFunc stores one field of the next n rows. It returns how many it stored, and what is
// wrong with the next.
type fillFunc func(n int, out target) (int, error)

// Read emits the rows of one row group in batches, which are reused. T must pass [Check].
// A field that has no column is filled from a key=value directory of path.
func Read[T any](file File, path string, f *Footer, group int, emit func([]T)) error {
	return f.read(file, path, group, reflect.TypeFor[T](), func(rows unsafe.Pointer, n int) { emit(unsafe.Slice((*T)(rows), n)) })
}

func (f *Footer) read(file File, path string, group int, t reflect.Type, emit func(rows unsafe.Pointer, n int)) error {
	var b binder
	members := format.Members(t, TagKeys...)
	fills, err := b.row(f.root, members, path)
	if err != nil {
		return err
	}
	g := &f.groups[group]
	stored := int64(1)
	for _, c := range b.columns {
		stored += min(max(g.Columns[c.column].MetaData.TotalUncompressedSize, 0), 1<<40)
		if err := c.open(file, f.size, &g.Columns[c.column], max(readAheadBytes/len(b.columns), 64<<10)); err != nil {
			return c.blame(err)
		}
		defer c.close()
	}
	batch := min(max(batchBytes/int64(t.Size()), 16), batchHeapBytes/(stored/max(g.NumRows, 1)+1)+1, g.NumRows)
	rows := newArray(reflect.SliceOf(t), int(batch))
	for row := int64(0); row < g.NumRows; row += batch {
		// A bad value shortens the batch for the columns after it, so the error that remains
		// is in the earliest row.
		n := int(min(batch, g.NumRows-row))
		var bad error
		for i, fill := range fills {
			if done, err := fill(n, target{unsafe.Add(rows.base, members[i].Offset), rows.stride}); err != nil {
				n, bad = done, err
			}
		}
		if emit(rows.base, n); bad != nil {
			return fmt.Errorf("row %d: %w", f.firstRow[group]+row+int64(n)+1, bad)
		}
	}
	for _, c := range b.columns {
		if c.more() {
			return c.blame(damaged("it has more values than its row group has rows"))
		}
	}
	return nil
}

// Fits reports why the file's columns cannot be read into a t, which must pass [Check].
func (f *Footer) Fits(t reflect.Type, path string) error {
	_, err := new(binder).row(f.root, format.Members(t, TagKeys...), path)
	return err
}

func (b *binder) row(root *node, members []format.Member, path string) (fills []fillFunc, err error) {
	fills = make([]fillFunc, len(members))
	for i, m := range members {
		if fills[i], err = b.top(root, m, path); err != nil {
			return nil, err
		}
	}
	return fills, nil
}

// top binds a field of the row itself.
func (b *binder) top(root *node, m format.Member, path string) (fillFunc, error) {
	n, err := match(root, m)
	if err != nil {
		return nil, err
	}
	if n == nil {
		value, err := format.FromPath(path, m.Column(), m.Type)
		if err == nil && value == nil {
			err = missing(root, m)
		} else if value != nil && m.HasOption("decimal") && isInteger(m.Type) {
			err = fmt.Errorf("field %s: %w", m.Name, format.ErrDecimalInPath)
		}
		return func(n int, out target) (int, error) { value.Fill(out.base, out.stride, n); return n, nil }, err
	}
	o, _ := optionsOf(m) // Check has seen them
	switch flat := n.leaf() && !n.repeated(); {
	case flat && m.Type.Kind() == reflect.Pointer:
		c, err := b.leaf(n, m.Type.Elem(), o)
		return c.fillPointers, err
	case flat && !nilable(m.Type):
		c, err := b.leaf(n, m.Type, o)
		return c.fillValues, err
	}
	read, err := b.field(n, m.Type, o)
	return func(n int, out target) (int, error) {
		for i := range n {
			if err := read(out.at(i)); err != nil {
				return i, err
			}
		}
		return n, nil
	}, err
}

func (c *column) fillValues(n int, out target) (int, error) {
	for row := 0; row < n; {
		if err := c.load(); err != nil {
			return row, c.blame(err)
		}
		run := c.present(min(n-row, c.count-c.entry))
		if run == 0 {
			return row, c.blame(errNull)
		}
		c.entry += run
		if done, err := c.values(run, out.from(row)); err != nil {
			return row + done, c.blame(err)
		}
		row += run
	}
	return n, nil
}

// fillPointers points the rows into one new array of the values that are present.
func (c *column) fillPointers(n int, out target) (int, error) {
	for row := 0; row < n; {
		if err := c.load(); err != nil {
			return row, c.blame(err)
		}
		run := min(n-row, c.count-c.entry)
		present := run
		if !c.dense {
			present = countLevel(c.defs[c.entry:c.entry+run], c.def)
		}
		values := newArray(c.slice, present)
		good, err := present, error(nil)
		if present > 0 {
			good, err = c.values(present, values)
		}
		for next, end := 0, row+run; row < end; row, c.entry = row+1, c.entry+1 {
			switch field := (*unsafe.Pointer)(out.at(row)); {
			case c.level() != c.def:
				*field = nil
			case next == good:
				return row, c.blame(err)
			default:
				*field = values.at(next)
				next++
			}
		}
	}
	return n, nil
}
