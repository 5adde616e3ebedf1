// Package ui lets a program serve a web page of its own jobs, at the loopback address in
// BRASA_UI. Import it for its effect:
//
//	import _ "github.com/brasa-engine/brasa/ui"
//
// brasa run --ui needs no import, and neither does a cluster, whose nodes serve the page.
package ui

import (
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/web"
)

func init() { driver.ServePage = web.ServeOwn }
