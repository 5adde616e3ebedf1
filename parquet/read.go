package parquet

import (
	"reflect"
	"slices"
	"sync"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/format/columnar"
)

// Read returns the rows of Parquet files as structs. Paths are as for [brasa.Engine.Text],
// and row groups are partitions.
//
// Fields match columns as in [brasa.Engine.CSV], and other columns are not read. A field
// that has no column takes the value of a key=value directory in the file's path. Failing
// that it is an error, as is a null in a field that cannot be nil, and a value that does
// not fit its field.
func Read[T any](e *brasa.Engine, paths ...string) brasa.Dataset[T] {
	return e.ReadFormat[T](new(reader[T]), paths...)
}

type reader[T any] struct {
	footers footers `ship:"-"`
}

func (r *reader[T]) Blocks(f *brasa.InputFile) ([]int64, error) {
	return r.footers.groups(f, reflect.TypeFor[T]())
}

func (r *reader[T]) ReadBlock(f *brasa.InputFile, group int, emit func([]T)) error {
	footer, err := r.footers.of(f)
	if err != nil {
		return err
	}
	return columnar.Read(f, f.Path, footer, group, emit)
}

// keptFooters is enough for tasks that each work through the row groups of another file.
const keptFooters = 32

// footers remembers the footers that were read last, since each describes many row groups.
// The engine sees to it that a dataset's files do not change.
type footers struct {
	mu     sync.Mutex
	recent []namedFooter
}

type namedFooter struct {
	path string
	*columnar.Footer
}

func (c *footers) groups(f *brasa.InputFile, row reflect.Type) ([]int64, error) {
	if err := columnar.Check(row); err != nil {
		return nil, err
	}
	footer, err := columnar.ReadFooter(f, f.Size)
	if err != nil {
		return nil, err
	}
	return footer.GroupBytes(), footer.Fits(row, f.Path)
}

func (c *footers) of(f *brasa.InputFile) (*columnar.Footer, error) {
	if footer := c.find(f.Path); footer != nil {
		return footer, nil
	}
	footer, err := columnar.ReadFooter(f, f.Size)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.recent) == keptFooters {
		c.recent = slices.Delete(c.recent, 0, 1)
	}
	c.recent = append(c.recent, namedFooter{f.Path, footer})
	return footer, nil
}

func (c *footers) find(path string) *columnar.Footer {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.recent {
		if f.path == path {
			return f.Footer
		}
	}
	return nil
}
