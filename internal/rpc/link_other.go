//go:build !unix

package rpc

import "os"

// inherit returns a file on which every call fails: no node runs on this system.
func inherit(int) *os.File { return nil }
