// Package live is where the three parts of a shell meet: the command that compiles lines, the host
// process that runs them, and the lines themselves. Every line imports it, so it imports nothing.
package live

const (
	// PathPrefix and a number are the import path of a compiled input. The dot makes the engine take
	// its frames for the user's.
	PathPrefix = "brasa.shell/line"
	// Exported is put before the unexported names that a line declares, so that later lines can use them.
	Exported = "Ẋ"
	// Run is the function that has a line's statements. No typed name becomes it.
	Run = Exported + "0"
	// File is what positions call the input.
	File = "shell"

	// Engine is the key of e in Vars.
	Engine = "1.e"
	// Context is the key of ctx.
	Context = "1.ctx"
)

// Vars points to each variable of the loaded lines, by its package's number, a dot and its name. It is
// written while a plugin is loaded.
var Vars = map[string]any{}

// The host sets these in the driver.
var (
	// Show prints the values of an expression.
	Show func(values ...any)
	// Check prints the last of values if it is an error.
	Check func(values ...any)
	// Panicked reports a panic, from the goroutine's deferred call.
	Panicked func(value any)
)

// Recover is deferred by the goroutines that a line starts.
func Recover() {
	if Panicked == nil {
		return
	}
	if value := recover(); value != nil {
		Panicked(value)
	}
}

// The host reads Requests from one file descriptor and writes Replies to another, as JSON. It sends a
// first Reply when its engine is open.
const (
	RequestFD = 3
	ReplyFD   = 4
)

// A Request is one of these. Plugin and Caches get a Reply.
type Request struct {
	// Plugin is a file to load and run.
	Plugin string `json:",omitempty"`
	// Forget has the keys of variables that no code can read any more.
	Forget []string `json:",omitempty"`
	// Caches asks for the list of caches, and has the keys of the variables in scope.
	Caches []string `json:",omitempty"`
	// Interrupt cancels the running line's context, and the second time stops waiting for the line.
	Interrupt bool `json:",omitempty"`
}

// A Reply tells whether a line ran to its end, and whether an error was shown.
type Reply struct{ Finished, Failed bool }
