package format

// Divide cuts f by itself into pieces of size bytes, of which the last may be a tenth larger. There
// is always at least one.
func (f *File) Divide(size int64) (pieces []Piece) {
	var start int64
	for ; !f.compressed() && f.Size-start-size/10 > size; start += size {
		pieces = append(pieces, Piece{File: f, Start: start, End: start + size})
	}
	return append(pieces, Piece{File: f, Start: start, End: f.Size})
}
