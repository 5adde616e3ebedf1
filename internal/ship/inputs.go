package ship

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"sync"
)

// inputs are fingerprints of what the build function of a call of With read. An executor
// builds from what those things hold when an action starts, so they must not have changed.
type inputs struct {
	recipe   Hash   // env and build together, before build ran
	captured []Hash // serve only to name the variable
	state    map[string]Hash
}

// early has the calls of With that package initialisers made. Nothing can be fingerprinted
// before all packages are registered.
var early struct {
	sync.Mutex
	expected bool
	records  []*record
}

// Expect says that [Start] is going to be called.
func Expect() { early.expected = true }

// noteInputs calls build, and in a lifted driver fills r.inputs.
func (r *record) noteInputs(build func()) {
	loading := plugins.loading.Load()
	if registry.driver.Load() && !loading {
		r.inputs = new(inputs)
		r.fingerprintInputs(build)
		return
	}
	if build(); early.expected && !Lifted() || loading && registry.driver.Load() {
		early.Lock()
		defer early.Unlock()
		r.inputs, early.records = new(inputs), append(early.records, r)
	}
}

func noteEarlyInputs() {
	early.Lock()
	defer early.Unlock()
	for _, r := range early.records {
		r.fingerprintInputs(func() {})
	}
	early.records = nil
}

// fingerprintInputs takes package variables after build, whose use of one may fill its caches.
func (r *record) fingerprintInputs(build func()) {
	s := buildSurvey(nil)
	r.inputs.recipe = r.fingerprintRecipe(s)
	for i := range r.builder().captured {
		r.inputs.captured = append(r.inputs.captured, r.builder().fingerprintCaptured(i))
	}
	build()
	r.inputs.state = s.fingerprintReached()
}

// checkInputs refuses r if its inputs have changed, and returns a hash of the package variables
// among them.
func (r *record) checkInputs(at origin, building []*record) Hash {
	const reason = "it has changed since the call of brasa.With at %s, so executors would build another function: " +
		"give With a copy that stays the same, or call With again"
	s := buildSurvey(building)
	recipe := r.fingerprintRecipe(s)
	state := s.fingerprintReached()
	refuse := func(at origin) { check(at.refuse(fmt.Sprintf(reason, baseName(r.buildSite())))) }
	if r.inputs != nil && recipe != r.inputs.recipe {
		for i, hash := range r.inputs.captured {
			if b := r.builder(); b.fingerprintCaptured(i) != hash {
				refuse(nodeOf(b.key).Captures[i].origin())
			}
		}
		refuse(at)
	}
	var all []byte
	for _, key := range slices.Sorted(maps.Keys(state)) {
		hash := state[key]
		if r.inputs != nil {
			if before, ok := r.inputs.state[key]; ok && before != hash {
				refuse(stateOrigin(key, at.site))
			}
		}
		all = append(all, hash[:]...)
	}
	return sha256.Sum256(all)
}

func stateOrigin(key, site string) origin {
	if v := variableWith(key); v != nil {
		return v.origin()
	}
	return origin{name: key[len(EnvPrefix):], site: site}
}

func buildSurvey(building []*record) *survey {
	s := &survey{reach: newReach(), snapshot: true, comparing: true, building: building}
	s.reach.building = true
	s.reach.add(DirKey, certain)
	return s
}

// hashOf hashes what f encodes. What it fails on is refused when it is sent.
func (s *survey) hashOf(f func(*encoder)) Hash {
	e := newEncoder(s)
	if catch(func() { check(checkImage()); f(e) }) != nil {
		return Hash{}
	}
	return e.cut(mark{}).Hash
}

func (r *record) fingerprintRecipe(s *survey) Hash {
	return s.hashOf(func(e *encoder) { e.recipe(r) })
}

func (r *record) fingerprintCaptured(i int) Hash {
	v := reflect.ValueOf(r.captured[i])
	return buildSurvey(nil).hashOf(func(e *encoder) {
		e.captured(&nodeOf(r.key).Captures[i], layoutOf(v.Type().Elem()), v.UnsafePointer())
	})
}

// builder returns the record of With's build function, or an empty one.
func (r *record) builder() *record {
	if b := recordOf(r.recipe.builder()); b != nil {
		return b
	}
	return new(record)
}

func (r *record) buildSite() string {
	code := *(*uintptr)(r.recipe.builder())
	file, line := runtime.FuncForPC(code).FileLine(code)
	return fmt.Sprintf("%s:%d", file, line)
}
