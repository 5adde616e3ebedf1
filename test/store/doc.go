// Package store tests the store under faults. Clients record what they ask and are told, and
// the history must be linearizable; afterwards every acknowledged write must be there, replicas
// must be alike, and shards must tile the keys. The soak runs all faults at random:
//
//	go test ./test/store -run Soak -timeout 0 -soak 30m -seed 1
package store
