package project

import (
	"os"
	"path/filepath"
)

// Run builds the main package pkg and runs it with args, in the current
// directory and with this process's environment and standard streams. On Unix
// the program replaces this process, so Run returns only if it cannot start.
// Elsewhere a failure of the program is an [ExitError].
//
// The program is lifted only if the environment asks for a cluster.
func Run(pkg string, args []string) error {
	lift := os.Getenv("BRASA_WORKERS")+os.Getenv("BRASA_CLUSTER")+os.Getenv("BRASA_RESUME") != ""
	p, err := load(pkg, target{lift: lift})
	if err != nil {
		return err
	}
	// Keeping the binary lets an unchanged program start without being linked. The lock stops a
	// second run from rewriting the file between this run's build and its start.
	entry, unlock, err := p.lockEntry("run")
	if err != nil {
		return err
	}
	defer unlock()
	binary := filepath.Join(entry, binaryName(p.source))
	if err := p.compile(binary); err != nil {
		return err
	}
	return execute(binary, args, unlock)
}
