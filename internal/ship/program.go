package ship

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"
)

// A Node is what the lifter found out about a function, method value, package variable or
// type. Nodes of one key, from different packages, add up what they lead to.
type Node struct {
	Key  string
	Name string `json:",omitempty"`
	Site string `json:",omitempty"` // file:line
	// Uses are the keys that the code refers to, or that the type is made of. For a variable
	// they are those of the code that initialises it.
	Uses []string `json:",omitempty"`
	// Possible are keys that it may lead to: a type's methods that code outside the program
	// may call, such as String, or the arguments that a type parameter is given anywhere.
	Possible []string `json:",omitempty"`
	// Later are the keys that a build function of With uses only in the literals that it returns.
	// Returned marks those literals.
	Later    []string `json:",omitempty"`
	Returned bool     `json:",omitempty"`

	// Static says that a function can travel without a record, and is then found by its Site.
	Static   bool      `json:",omitempty"`
	Captures []Capture `json:",omitempty"`
	// Write is the function's first write to a variable of the driver's.
	Write *Refusal `json:",omitempty"`
	// Refusal is the first other thing that it does which no executor can.
	Refusal *Refusal `json:",omitempty"`

	// Methods has the key of each of a type's methods, by name.
	Methods map[string]string `json:",omitempty"`
}

// A Capture is a variable that a function literal captures.
type Capture struct {
	Name, Site, Declared string
	// Fields, unless nil, are the indexes of the struct's only fields that the literal uses.
	Fields []int `json:",omitempty"`
}

// Keys are a prefix and a name. Functions, variables and types are named by their package's
// path at run time, a dot, and their own name.
const (
	FuncPrefix    = "f "
	VarPrefix     = "v "
	TypePrefix    = "t "
	CallPrefix    = "c " // a method of this name is called through an interface or type parameter
	EnvPrefix     = "e " // this environment variable is read
	PackagePrefix = "p " // something of this package, which is not lifted, is used
)

// Keys of the process's own state.
const (
	ArgsKey     = "a os.Args"
	FlagArgsKey = "a flag.Args"
	ZoneKey     = "a time.Local"
	HomeKey     = "a os.UserHomeDir"
	CacheKey    = "a os.UserCacheDir"
	ConfigKey   = "a os.UserConfigDir"
	DirKey      = "a the working directory" // its node has the site of a call of Chdir
)

func (n *Node) origin() origin    { return origin{name: n.Name, site: n.Site} }
func (c *Capture) origin() origin { return origin{c.Name, c.Site, c.Declared} }

// A variable is a package variable that may differ between processes.
type variable struct {
	key     string
	p       unsafe.Pointer
	typ     reflect.Type
	atStart unsafe.Pointer // a shallow copy, if it is small
	large   atomic.Bool    // its fingerprint is slow to take
}

// registry is written while packages are initialised, which for a plugin is beside running code.
var registry struct {
	sync.RWMutex
	packages  []string    // that are not in index yet
	added     []*variable // that are not in variables yet
	variables []*variable // by address
	byKey     map[string]*variable

	index   atomic.Pointer[index] // nil until it is needed
	started atomic.Bool
	driver  atomic.Bool // Entry has returned
}

// Register adds the nodes of a package, as a JSON array.
func Register(description string) {
	registry.Lock()
	defer registry.Unlock()
	registry.packages = append(registry.packages, description)
}

// Variable adds a package variable that may differ between processes.
func Variable(key string, pointer any) {
	registry.Lock()
	defer registry.Unlock()
	p := reflect.ValueOf(pointer)
	if registry.byKey == nil {
		registry.byKey = map[string]*variable{}
	}
	if registry.byKey[key] == nil && p.Type().Elem().Size() > 0 {
		v := &variable{key: key, p: p.UnsafePointer(), typ: p.Type().Elem()}
		registry.byKey[key], registry.added = v, append(registry.added, v)
	}
}

// variableWith returns the variable with a key, or nil.
func variableWith(key string) *variable {
	registry.RLock()
	defer registry.RUnlock()
	return registry.byKey[key]
}

// noteVariables takes the added variables as package initialisation has left them.
func noteVariables() {
	const small = 1 << 10
	registry.Lock()
	defer registry.Unlock()
	for _, v := range registry.added {
		if v.typ.Size() <= small {
			atStart := reflect.New(v.typ)
			atStart.Elem().Set(reflect.NewAt(v.typ, v.p).Elem())
			v.atStart = atStart.UnsafePointer()
		}
	}
	registry.variables, registry.added = append(registry.variables, registry.added...), nil
	slices.SortFunc(registry.variables, func(a, b *variable) int { return cmp.Compare(uintptr(a.p), uintptr(b.p)) })
}

// Entry is called after packages are initialised and before main, if one of them has set it.
var Entry func()

// Start notes the state of the program at start-up, and calls Entry. Only the first call counts.
func Start() {
	if registry.started.Swap(true) {
		return
	}
	noteVariables()
	startSentinels()
	if Entry != nil {
		Entry()
	}
	noteEarlyInputs()
	registry.driver.Store(true)
}

// Lifted reports whether the binary was built with lifting. It is false before main.
func Lifted() bool { return registry.started.Load() }

// variableAt returns the variable that p points into, or nil.
func variableAt(p unsafe.Pointer) *variable {
	registry.RLock()
	defer registry.RUnlock()
	all := registry.variables
	i := sort.Search(len(all), func(i int) bool { return uintptr(all[i].p) > uintptr(p) }) - 1
	if i < 0 || uintptr(p)-uintptr(all[i].p) >= all[i].typ.Size() {
		return nil
	}
	return all[i]
}

// An index is all registered packages together.
type index struct {
	nodes  map[string]*Node
	static map[string][]*Node // by the base name of their file, and line
}

func program() *index {
	if x := registry.index.Load(); x != nil {
		return x
	}
	return reindex()
}

// reindex replaces the index by one that has all registered packages.
func reindex() *index {
	registry.Lock()
	defer registry.Unlock()
	x := &index{map[string]*Node{}, map[string][]*Node{}}
	if old := registry.index.Load(); old != nil {
		x = &index{maps.Clone(old.nodes), maps.Clone(old.static)}
	} else {
		x.add(&Node{Key: TypePrefix + "time.Time", Uses: []string{ZoneKey}})
		x.add(&Node{Key: HomeKey, Uses: []string{EnvPrefix + "HOME", EnvPrefix + "USERPROFILE"}})
		x.add(&Node{Key: CacheKey, Uses: []string{HomeKey, EnvPrefix + "XDG_CACHE_HOME", EnvPrefix + "LocalAppData"}})
		x.add(&Node{Key: ConfigKey, Uses: []string{HomeKey, EnvPrefix + "XDG_CONFIG_HOME", EnvPrefix + "AppData"}})
	}
	for _, description := range registry.packages {
		var nodes []*Node
		if err := json.Unmarshal([]byte(description), &nodes); err != nil {
			panic("ship: lifted code is damaged: " + err.Error())
		}
		for _, n := range nodes {
			x.add(n)
		}
	}
	registry.packages = nil
	registry.index.Store(x)
	return x
}

func (x *index) add(n *Node) {
	if other := x.nodes[n.Key]; other != nil {
		if n.Name == "" {
			n, other = new(*other), n // an earlier index may be in use
		}
		n.Uses, n.Possible = slices.Concat(n.Uses, other.Uses), slices.Concat(n.Possible, other.Possible)
	}
	if x.nodes[n.Key] = n; n.Static {
		x.static[baseName(n.Site)] = append(slices.Clip(x.static[baseName(n.Site)]), n)
	}
}

func baseName(site string) string { return site[strings.LastIndexByte(site, '/')+1:] }

var noNode Node

// nodeOf returns the node with a key, or an empty one.
func nodeOf(key string) *Node { return cmp.Or(program().nodes[key], &noNode) }

// foreign reports whether l is a named type of a package that is not lifted.
func (l *layout) foreign() bool {
	return l.typ.Name() != "" && nodeOf(TypePrefix+typeName(l.typ)).Name == ""
}

// enter returns the origin of a value of type l that an interface at o holds, and whether
// that is a new one. Data outside any variable, such as a Source, is named by its type.
func (o origin) enter(l *layout) (origin, bool) {
	if l.kind == reflect.Pointer {
		l = l.elem
	}
	if o.name != "" || l.typ.Name() == "" {
		return o, false
	}
	if n := nodeOf(TypePrefix + typeName(l.typ)); n.Name != "" {
		return origin{name: "a value of type " + n.Name, site: n.Site}, true
	}
	return o, false
}
