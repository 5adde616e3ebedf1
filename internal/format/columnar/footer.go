package columnar

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"
)

const (
	magic          = "PAR1"
	maxFooterBytes = 256 << 20
	maxDepth       = 100
)

var errDamaged = errors.New("the file is damaged")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %w", errDamaged, fmt.Errorf(format, args...))
}

// A Footer describes a file. It is not changed once read.
type Footer struct {
	size     int64
	root     *node
	groups   []meta.RowGroup
	firstRow []int64 // of each group, from 0
}

// A node is a column or a group of them in a file's schema.
type node struct {
	*meta.SchemaElement
	path     string
	children []*node
	column   int   // among the leaves
	def, rep int32 // the levels of a value that is present here
}

// ReadFooter reads the end of a file.
func ReadFooter(file io.ReaderAt, size int64) (*Footer, error) {
	tail := make([]byte, min(size, 16<<10))
	if err := readAt(file, tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	switch end := string(tail[max(len(tail)-len(magic), 0):]); {
	case end == "PARE":
		return nil, errors.New("the file is encrypted, which is not supported")
	case end != magic || size < 12:
		return nil, errors.New("not a Parquet file, or one that was cut short: it does not end in " + magic)
	}
	length := int64(binary.LittleEndian.Uint32(tail[len(tail)-8:]))
	if length > min(size-12, maxFooterBytes) {
		return nil, damaged("a footer of %d bytes", length)
	}
	if length+8 > int64(len(tail)) {
		tail = make([]byte, length+8)
		if err := readAt(file, tail, size-length-8); err != nil {
			return nil, err
		}
	}
	m, _, err := new(meta.FooterDecoder).Decode(tail[len(tail)-8-int(length) : len(tail)-8])
	if err != nil {
		return nil, damaged("%w", err)
	}
	tree := schemaParser{rest: m.Schema}
	f := &Footer{size: size, groups: m.RowGroups}
	if f.root, err = tree.parse(nil, 0); err != nil {
		return nil, err
	}
	var rows int64
	for _, g := range f.groups {
		if len(g.Columns) != tree.leaves || g.NumRows < 0 {
			return nil, damaged("a row group of %d rows has %d of %d columns", g.NumRows, len(g.Columns), tree.leaves)
		}
		f.firstRow = append(f.firstRow, rows)
		rows += g.NumRows
	}
	return f, nil
}

func readAt(file io.ReaderAt, b []byte, offset int64) error {
	if n, err := file.ReadAt(b, offset); n < len(b) {
		return err
	}
	return nil
}

// GroupBytes returns about how large the rows of each row group are.
func (f *Footer) GroupBytes() []int64 {
	sizes := make([]int64, len(f.groups))
	for i, g := range f.groups {
		// Dictionaries and runs can make the stored size tiny.
		sizes[i] = max(g.TotalByteSize, 4*g.NumRows*int64(len(g.Columns)))
	}
	return sizes
}

// A schemaParser builds the tree that a footer lists depth first.
type schemaParser struct {
	rest   []meta.SchemaElement
	leaves int
}

func (p *schemaParser) parse(parent *node, depth int) (*node, error) {
	if len(p.rest) == 0 || depth > maxDepth {
		return nil, damaged("the schema is incomplete, or nested more than %d deep", maxDepth)
	}
	n := &node{SchemaElement: &p.rest[0], column: p.leaves}
	p.rest = p.rest[1:]
	if parent != nil {
		n.path, n.def, n.rep = strings.TrimPrefix(parent.path+"."+n.Name, "."), parent.def, parent.rep
		if n.optional() || n.repeated() {
			n.def++
		}
		if n.repeated() {
			n.rep++
		}
		if n.leaf() {
			p.leaves++
		}
	}
	for range n.NumChildren.V {
		child, err := p.parse(n, depth+1)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	return n, nil
}

func (n *node) leaf() bool     { return n.Type.Valid && n.NumChildren.V <= 0 }
func (n *node) optional() bool { return n.RepetitionType.V == meta.Optional }
func (n *node) repeated() bool { return n.RepetitionType.V == meta.Repeated }

func (n *node) names() []string {
	names := make([]string, len(n.children))
	for i, child := range n.children {
		names[i] = child.Name
	}
	return names
}

// width is the size of a value as decoded, or 0 if that varies.
func (n *node) width() int {
	switch n.Type.V {
	case meta.Boolean:
		return 1
	case meta.Int32, meta.Float:
		return 4
	case meta.Int64, meta.Double:
		return 8
	case meta.Int96:
		return 12
	case meta.FixedLenByteArray:
		return int(n.TypeLength.V)
	}
	return 0
}

// logical returns what the stored values mean, also where only the older annotation says so.
func (n *node) logical() meta.LogicalTypeValue {
	if n.LogicalType.Value != nil || !n.ConvertedType.Valid {
		return n.LogicalType.Value
	}
	millis, micros := meta.TimeUnit{Value: new(meta.MilliSeconds)}, meta.TimeUnit{Value: new(meta.MicroSeconds)}
	switch n.ConvertedType.V {
	case deprecated.UTF8:
		return new(meta.StringType)
	case deprecated.List:
		return new(meta.ListType)
	case deprecated.Map, deprecated.MapKeyValue:
		return new(meta.MapType)
	case deprecated.Decimal:
		return &meta.DecimalType{Scale: n.Scale.V, Precision: n.Precision.V}
	case deprecated.Date:
		return new(meta.DateType)
	case deprecated.TimeMillis:
		return &meta.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &meta.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &meta.TimestampType{Unit: millis}
	case deprecated.TimestampMicros:
		return &meta.TimestampType{Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &meta.IntType{BitWidth: int8(8 * n.width())}
	}
	return nil
}

func is[L meta.LogicalTypeValue](n *node) bool {
	_, ok := n.logical().(L)
	return ok
}

// unit is the length of one tick, or 0 if the file names one that is unknown.
func unit(u meta.TimeUnit) time.Duration {
	if u.Value == nil {
		return 0
	}
	return u.Value.Duration()
}

// describe names the column's type for a message.
func (n *node) describe() string {
	switch l := n.logical(); {
	case l != nil:
		return l.String()
	case n.leaf():
		return n.Type.V.String()
	}
	return "a struct"
}
