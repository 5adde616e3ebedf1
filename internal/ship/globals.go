package ship

import (
	"errors"
	"reflect"
	"unsafe"
)

// globals encodes the package variables that have been reached, or returns nil.
//
// A variable travels by value if it can, whether or not it has changed: nothing short of its
// value shows that an initialiser gave the same result in two processes. One that cannot,
// such as a logger or a table behind a mutex, sends a fingerprint, and the executor uses its
// own if that has the same.
func (e *encoder) globals() *Blob {
	if e.snapshot {
		return nil
	}
	start := e.mark()
	e.checkReach()
	e.reach.eachState(func(key string) {
		e.text(key)
		if a := ambientFor(key); a != nil {
			value := a.get()
			e.value(layoutFor[any](), unsafe.Pointer(&value))
		} else {
			e.variable(variableWith(key))
		}
		e.checkReach()
	})
	if len(e.buf) == start.bytes {
		return nil
	}
	return e.cut(start)
}

func (e *encoder) checkReach() {
	if r := e.reach.refusal; r != nil {
		panic(failure{new(*r)})
	}
}

func (e *encoder) variable(v *variable) {
	l, start, oldest := layoutOf(v.typ), e.mark(), e.oldest
	e.flag(true)
	e.reach.addType(v.typ)
	err := catch(func() { e.within(v.origin(), func() { e.value(l, v.p) }) })
	if err == nil {
		return
	}
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok || l.kind == reflect.Chan {
		check(err)
	}
	if v.atStart != nil && l.checksum(v.p, 1) != l.checksum(v.atStart, 1) {
		refusal.Reason = "it was set after start-up, and " + refusal.Reason
		check(refusal)
	}
	hash, err := v.fingerprint(e.survey)
	check(err)
	e.undo(start)
	e.oldest = oldest
	e.flag(false)
	e.buf = append(e.buf, hash[:]...)
	e.text(refusal.Reason)
}

func (v *variable) origin() origin { return nodeOf(v.key).origin() }

// A global is a decoded package variable.
type global struct {
	key     string
	value   unsafe.Pointer // nil if the executor's own is to be used
	hash    Hash           // in which case this is its fingerprint,
	because string         // and this is why it did not travel
}

func (d *decoder) globals() unsafe.Pointer {
	var all []global
	for len(d.data) > 0 {
		g := global{key: d.text()}
		read := func(l *layout) {
			g.value = l.allocate(1)
			d.value(l, g.value)
		}
		switch v := variableWith(g.key); {
		case ambientFor(g.key) != nil:
			d.within(origin{name: g.key[len(EnvPrefix):]}, func() { read(layoutFor[any]()) })
		case v == nil:
			d.corrupt("an unknown variable")
		case d.flag():
			d.within(v.origin(), func() { read(layoutOf(v.typ)) })
		default:
			g.hash, g.because = d.hash(), d.text()
		}
		all = append(all, g)
	}
	return unsafe.Pointer(&all)
}

// SetGlobals assigns the package variables that Encode returned as globals. No task may run
// meanwhile. It returns a [*Refusal] if a variable that cannot travel is not as in the driver.
func (d *Decoder) SetGlobals(globals Hash) (*Value, error) {
	decoded, err := d.top(unitKey{hash: globals}, (*decoder).globals)
	if err != nil {
		return nil, err
	}
	all := *(*[]global)(decoded.value)
	u := &unit{parts: []link{{unit: decoded}}}
	for _, g := range all {
		if a, v := ambientFor(g.key), variableWith(g.key); a != nil {
			err = errors.Join(err, a.set(*(*any)(g.value)))
		} else if g.value != nil {
			l := layoutOf(v.typ)
			l.value(v.p).Set(l.value(g.value))
			v.noteError()
			u.add(v.origin(), region{l, v.p, 1})
		}
	}
	if err != nil {
		return nil, err
	}
	// These come second, because they may point to variables that have just been assigned.
	for _, g := range all {
		if v := variableWith(g.key); g.value == nil {
			if hash, err := v.fingerprint(&survey{reach: newReach()}); err != nil || hash != g.hash {
				return nil, v.origin().refuse("start-up has not left it the same there as it is in the driver, and " + g.because)
			}
			u.groups = append(u.groups, group{at: v.origin(), local: v})
		}
	}
	u.seal()
	return &Value{unit: u}, nil
}
