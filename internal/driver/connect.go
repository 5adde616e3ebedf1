package driver

import "context"

// Connect attaches a driver to a cluster. It is nil unless package transport has set it.
var Connect func(context.Context, *Driver, Cluster) error
