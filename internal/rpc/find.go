package rpc

import (
	"cmp"
	"os"
)

// DefaultAddress is where the first node listens unless told otherwise.
const DefaultAddress = "127.0.0.1:7411"

// FindAddress returns address, or if that is empty the node that BRASA_CLUSTER names, or else
// this user's latest.
func FindAddress(address string) string {
	if address = cmp.Or(address, os.Getenv("BRASA_CLUSTER")); address != "" {
		return address
	}
	return cmp.Or(LatestAddress(), DefaultAddress)
}
