//go:build !race

package brasatest

const race = false
