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
	// Value is the cause itself, if it can travel.
	Value []byte
	Hash  ship.Hash
	// Chain has the type and the text of all that the cause wraps.
	Chain []string
}

// User is the fields of an [exec.Error].
type User struct {
	Op, File, Stack string
	Line            int
	Input           string // "" if the record is not known
	Size, ModTime   int64
	Offset          int64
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
		}
		packed.User, err = u, e.Err
	}
	packed.Text, packed.Chain = err.Error(), chain(err)
	if blob, _, refused := ship.Encode(boxed{err}); refused == nil && len(blob.Parts) == 0 {
		packed.Value, packed.Hash = blob.Data, blob.Hash
	}
	return packed
}

func identity(err error) string { return fmt.Sprintf("%T %v", err, err) }

func chain(err error) []string {
	if err == nil {
		return nil
	}
	all := append([]string{identity(err)}, chain(errors.Unwrap(err))...)
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			all = append(all, chain(part)...)
		}
	}
	return all
}

// Unpack is the inverse of Pack.
func (e *Error) Unpack() error {
	if e == nil {
		return nil
	}
	cause := &remoteError{text: e.Text, chain: e.Chain}
	if e.Value != nil {
		decoder := ship.NewDecoder(func(ship.Hash) ([]byte, error) { return e.Value, nil })
		if value, err := decoder.Decode(e.Hash); err == nil {
			box, _ := value.V.(boxed)
			cause.value = box.Err
		}
	}
	u := e.User
	if u == nil {
		return cause
	}
	err := &exec.Error{Op: u.Op, File: u.File, Line: u.Line, Stack: u.Stack, Err: cause}
	if u.Input != "" {
		*exec.PlaceOf(err) = format.Place{File: &format.File{Path: u.Input, Size: u.Size, ModTime: u.ModTime}, Offset: u.Offset}
	}
	return err
}

type remoteError struct {
	text  string
	chain []string
	value error
}

func (e *remoteError) Error() string        { return e.text }
func (e *remoteError) Unwrap() error        { return e.value }
func (e *remoteError) Is(target error) bool { return slices.Contains(e.chain, identity(target)) }
