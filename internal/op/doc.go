// Package op holds the operators that work on encoded records, and so need not be compiled
// for each row type: routing, sampling, sorting, grouping and counting keys.
//
// An operator is plain data. What it emits depends on its input alone, never on the
// memory that it had.
package op
