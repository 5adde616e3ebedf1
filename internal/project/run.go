package project

// Run builds the main package pkg and runs it with args, in the current
// directory and with this process's environment and standard streams. On Unix
// the program replaces this process, so Run returns only if it cannot start.
// Elsewhere a failure of the program is an [ExitError].
func Run(pkg string, args []string) error {
	p, err := load(pkg)
	if err != nil {
		return err
	}
	binary, unlock, err := lockBinary(p.source)
	if err != nil {
		return err
	}
	defer unlock()
	if err := p.compile(binary); err != nil {
		return err
	}
	return execute(binary, args, unlock)
}
