package s3

import (
	"time"

	"github.com/brasa-engine/brasa/internal/object"
)

func init() { firstPause = time.Millisecond }

// NewStore returns a store that reads the settings anew.
func NewStore() object.Store { return &store{} }

// SetSilence applies to the stores that have made no request yet.
func SetSilence(d time.Duration) (restore func()) {
	before := silence
	silence = d
	return func() { silence = before }
}
