// Package parquet reads and writes Parquet files as structs. It is a package of its own so
// that only programs which use it link its decoders.
//
//	orders := parquet.Read[Order](e, "orders/")
//	err := parquet.Write(ctx, orders, "by-year", brasa.SplitBy("Year"))
//
// A field's column has the field's name, or the one in its `parquet` or else its `csv` tag.
// The tag `parquet:"-"` skips a field. Pointers, slices and maps are nil for a null. After
// the name, a tag may choose how a value is stored:
//
//	Day   time.Time `parquet:"day,date"`
//	At    time.Time `parquet:"at,timestamp(microsecond)"`
//	Cents int64     `parquet:"price,decimal(2:18)"` // 12.50 is 1250
//
// docs/parquet.md lists the types.
package parquet
