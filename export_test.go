package brasa

import "github.com/brasa-engine/brasa/internal/exec"

// Shares sets the memory of each task and of storage directly, below what a budget allows.
func Shares(slot, storage int64) Option {
	return func(s *settings) {
		s.shares = func(shares *exec.Shares) { shares.Slot, shares.Storage = slot, storage }
	}
}
