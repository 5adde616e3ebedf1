package daemon

import (
	"github.com/brasa-engine/brasa/internal/node"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/web"
)

// serveWeb starts the web page. It answers the probes while the node is still joining.
func (d *Daemon) serveWeb(n *node.Node, gate *rpc.Gate) (err error) {
	if d.ports.ui, err = open(d.config, "--ui", d.config.UI, "", uiOffset); err != nil {
		return err
	}
	ready := func() bool { return d.ready.Load() }
	d.web = web.Serve(d.ports.ui, web.Config{Accept: gate.Accept, Ready: ready, Log: d.log})
	d.log.Info("the web page is served; brasa ui prints a link", "ui", d.UI())
	return nil
}

// UI returns the address of the web page.
func (d *Daemon) UI() string { return d.ports.address(d.ports.ui) }
