//go:build brasa_ui

package brasa

// brasa run --ui sets the tag. Other builds stay small and quick without net/http.
import _ "github.com/brasa-engine/brasa/ui"
