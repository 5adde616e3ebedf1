package wire

import (
	"errors"
	"fmt"
	"slices"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/ship"
)

// An Error carries an error so that errors.Is and errors.As still work on it.
type Error struct {
	// User is set for an [exec.Error], whose cause the rest then describes.
	User *User
	Text string
	// Values are the cause, or those of the errors in it that can travel.
	Values []ship.Hash
	Blobs  map[ship.Hash][]byte
	// Names has the type and the text of those that cannot.
	Names []string
}

// User is the fields of an [exec.Error].
type User struct {
	Op, File, Stack string
	Line            int
	Input           string // "" if the record is not known
	Size, ModTime   int64
	Version         string
	Offset          int64
	InputLine       int64 // set if the driver could not work it out
}

type boxed struct{ Err error }

// Pack describes err, which may be nil.
func Pack(err error) *Error {
	if err == nil {
		return nil
	}
	packed := &Error{}
	if e, ok := err.(*exec.Error); ok { //nolint:errorlint // one that is wrapped travels within its wrapper
		u := &User{Op: e.Op, File: e.File, Stack: e.Stack, Line: e.Line}
		if at := exec.PlaceOf(e); at.File != nil {
			u.Input, u.Size, u.ModTime, u.Offset = at.File.Path, at.File.Size, at.File.ModTime, at.Offset
			if u.Version = at.File.Version; !at.Portable() {
				_, u.InputLine = at.Locate()
			}
		}
		packed.User, err = u, e.Err
	}
	packed.Text, packed.Blobs = err.Error(), map[ship.Hash][]byte{}
	packed.add(err)
	return packed
}

// add carries err whole, or else its name and whatever it wraps.
func (e *Error) add(err error) {
	if err == nil {
		return
	}
	if blob, _, refused := ship.Encode(boxed{err}); refused == nil {
		e.Values = append(e.Values, blob.Hash)
		for blobs := []*ship.Blob{blob}; len(blobs) > 0; blobs = append(blobs[1:], blobs[0].Parts...) {
			e.Blobs[blobs[0].Hash] = blobs[0].Data
		}
		return
	}
	e.Names = append(e.Names, identity(err))
	e.add(errors.Unwrap(err))
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			e.add(part)
		}
	}
}

func identity(err error) string { return fmt.Sprintf("%T %v", err, err) }

// Unpack is the inverse of Pack.
func (e *Error) Unpack() error {
	if e == nil {
		return nil
	}
	cause := &remoteError{text: e.Text, names: e.Names}
	decoder := ship.NewDecoder(func(hash ship.Hash) ([]byte, error) { return e.Blobs[hash], nil })
	for _, hash := range e.Values {
		if value, err := decoder.Decode(hash); err == nil { // otherwise the text must do
			cause.values = append(cause.values, value.V.(boxed).Err)
		}
	}
	u := e.User
	if u == nil {
		return cause
	}
	err := &exec.Error{Op: u.Op, File: u.File, Line: u.Line, Stack: u.Stack, Err: cause}
	if u.InputLine > 0 {
		err.Input, err.InputLine = u.Input, u.InputLine
	} else if u.Input != "" {
		*exec.PlaceOf(err) = format.Place{File: &format.File{Path: u.Input, Size: u.Size, ModTime: u.ModTime, Version: u.Version}, Offset: u.Offset}
	}
	return err
}

type remoteError struct {
	text   string
	names  []string
	values []error
}

func (e *remoteError) Error() string        { return e.text }
func (e *remoteError) Unwrap() []error      { return e.values }
func (e *remoteError) Is(target error) bool { return slices.Contains(e.names, identity(target)) }
