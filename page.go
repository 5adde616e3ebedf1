package brasa

import (
	"errors"
	"fmt"
	"os"

	"github.com/brasa-engine/brasa/internal/driver"
)

// A page is the web page that BRASA_UI asks for. The zero value is none.
type page struct {
	link string
	stop func()
}

func openPage(config *driver.Config) (p page, err error) {
	address := os.Getenv("BRASA_UI")
	if address == "" {
		return p, nil
	}
	if driver.ServePage == nil {
		return p, errors.New(`BRASA_UI is set, but this binary has no web page: use brasa run --ui, or import _ "github.com/brasa-engine/brasa/ui"`)
	}
	if config.Watcher, p.link, p.stop, err = driver.ServePage(address); err != nil {
		return p, fmt.Errorf("BRASA_UI: %w", err)
	}
	config.Notify("watch it at " + p.link)
	return p, nil
}

// linger keeps the page of a program that has ended, until a signal comes.
func (p page) linger(signals <-chan os.Signal) {
	if p.stop != nil {
		fmt.Fprintf(os.Stderr, "%s: ended; its page stays until Ctrl-C: %s\n", programName(), p.link)
		<-signals
	}
}

func (p page) close() {
	if p.stop != nil {
		p.stop()
	}
}
