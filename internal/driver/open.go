package driver

// These open the root package's types to the project's packages that have operators of their
// own. The root package sets them.
var (
	// Of returns the driver of a *brasa.Engine.
	Of func(engine any) *Driver
	// Inside returns the one field of a *brasa.Dataset or a *brasa.Pairs.
	Inside func(dataset any) **Lazy
)

// Wrap returns l as a brasa.Dataset or a brasa.Pairs, whose rows must be those of l.
func Wrap[D any](l *Lazy) (dataset D) {
	*Inside(&dataset) = l
	return dataset
}
