package lift

import (
	"go/ast"
	"go/constant"
	"go/types"
	"strings"

	"github.com/brasa-engine/brasa/internal/ship"
)

// processPackages have variables that belong to one process, and never travel as such.
var processPackages = map[string]bool{"os": true, "flag": true, "time": true, "log": true, "runtime": true}

// readsProcess returns the key of the process's state that a name from another package reads,
// or else why no executor can have it. Most names give neither.
func (l *lifter) readsProcess(id *ast.Ident, o types.Object) (key, refusal string) {
	const advice = "read what you need in the driver, and capture that"
	switch fullName(o) {
	case "os.Args":
		return ship.ArgsKey, ""
	case "flag.Arg", "flag.Args", "flag.NArg":
		return ship.FlagArgsKey, ""
	case "time.Local":
		return ship.ZoneKey, ""
	case "os.UserHomeDir":
		return ship.HomeKey, ""
	case "os.UserCacheDir":
		return ship.CacheKey, ""
	case "os.UserConfigDir":
		return ship.ConfigKey, ""
	case "os.Stdin":
		return "", "only the driver has the standard input: " + advice
	case "flag.CommandLine", "flag.Lookup", "flag.NFlag", "flag.Parse", "flag.Parsed", "flag.Set", "flag.Visit", "flag.VisitAll":
		return "", "only the driver parses the command line: use the flag's variable"
	case "os.Setenv", "os.Unsetenv", "os.Clearenv", "os.Chdir":
		return "", "a task would change its process: " + ship.WriteAdvice
	case "os.Environ", "os.ExpandEnv", "syscall.Environ":
		return "", "only the environment variables that a constant names are sent: " + advice
	case "os.Getenv", "os.LookupEnv", "syscall.Getenv":
		e, parent := l.context(id)
		call, ok := parent.(*ast.CallExpr)
		if !ok || call.Fun != e || l.info.Types[call.Args[0]].Value == nil {
			return "", "only the environment variables that a constant names are sent: " + advice
		}
		name := constant.StringVal(l.info.Types[call.Args[0]].Value)
		if strings.EqualFold(name, "BRASA_TOKEN") {
			return "", "BRASA_TOKEN is the cluster's secret, and is never sent to tasks"
		}
		return ship.EnvPrefix + name, ""
	}
	return "", ""
}

// describeChdir notes that the program may change its working directory.
func (l *lifter) describeChdir(u *unit, id *ast.Ident) {
	if f, ok := l.info.Uses[id].(*types.Func); ok && f.Name() == "Chdir" && !l.own[f.Pkg()] {
		if n := u.node(ship.DirKey); n.Site == "" {
			n.Site = l.site(id.Pos())
		}
	}
}
