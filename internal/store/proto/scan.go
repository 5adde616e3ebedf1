package proto

import "encoding/binary"

// A Shape says what a [Query] returns of each row.
type Shape uint8

// The shapes.
const (
	WholeRows Shape = iota
	KeysOnly
	CountOnly // only Page.Count, and no limit applies
)

// A Query asks a shard for the rows whose positions are in Span and whose keys are in Keys.
type Query struct {
	Span
	Keys  Keys
	Shape Shape
	// ByKey orders the rows by key. Otherwise they come by position, which is quicker.
	ByKey bool
	// A page ends after Limit rows, or once it has Bytes.
	Limit, Bytes int
}

// Append encodes the query.
func (q *Query) Append(b []byte) []byte {
	for _, bound := range [][]byte{q.Start, q.End, q.Keys.From, q.Keys.To} {
		b = AppendBytes(b, bound)
	}
	return AppendUints(append(b, byte(q.Shape), Flag(q.ByKey)), uint64(q.Limit), uint64(q.Bytes))
}

// Read decodes a query, which points into r's data.
func (q *Query) Read(r *Reader) {
	*q = Query{
		Span: Span{r.Bytes(), r.Bytes()}, Keys: Keys{r.Bytes(), r.Bytes()}, Shape: Shape(r.Byte()), ByKey: r.Byte() != 0,
		Limit: int(min(r.Uint(), MaxRequest)), Bytes: int(min(r.Uint(), MaxRequest)),
	}
	if len(q.Start) < 2 || len(q.End) < 2 {
		r.fail()
	}
}

// A Page answers a [Query], for the part of its span that the shard holds.
type Page struct {
	End   Position // of that part
	More  bool     // it has further rows
	Count int64
	Rows  []byte // encoded
}

// Append encodes the page.
func (p *Page) Append(b []byte) []byte {
	return AppendBytes(binary.AppendVarint(append(AppendBytes(b, p.End), Flag(p.More)), p.Count), p.Rows)
}

// Read decodes a page, which points into r's data.
func (p *Page) Read(r *Reader) { *p = Page{r.Bytes(), r.Byte() != 0, r.Int(), r.Bytes()} }

// A Row is a key with its value.
type Row struct {
	Key, Value []byte
	Expires    int64 // in Unix milliseconds, or 0
}

// Append encodes the row.
func (row *Row) Append(b []byte) []byte {
	return binary.AppendVarint(AppendBytes(AppendBytes(b, row.Key), row.Value), row.Expires)
}

// Read decodes a row, which points into r's data.
func (row *Row) Read(r *Reader) { *row = Row{r.Bytes(), r.Bytes(), r.Int()} }
