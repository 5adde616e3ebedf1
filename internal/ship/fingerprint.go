package ship

import (
	"bytes"
	"log"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// fingerprint hashes all of a variable that could change an answer, including what cannot
// travel. What the variable leads to is added to outer's reach.
func (v *variable) fingerprint(outer *survey) (hash Hash, err error) {
	e := newEncoder(&survey{reach: outer.reach, comparing: true, building: outer.building})
	outer.reach.opaque = false
	err = catch(func() {
		b := e.root(v.origin(), layoutOf(v.typ), v.p)
		hash = b.Hash
		v.large.Store(len(b.Parts) > 0 || len(b.Data) >= partSize)
	})
	// A closure such as sync.OnceValue's hides functions that only the initialiser names.
	if outer.reach.opaque {
		outer.reach.addAll(nodeOf(v.key).Uses, possible)
	}
	return hash, err
}

// fingerprintReached hashes the package variables that have been reached. One that is refused
// is refused again when it is sent.
func (s *survey) fingerprintReached() map[string]Hash {
	all := map[string]Hash{}
	s.reach.eachState(func(key string) {
		v := variableWith(key)
		if v == nil {
			value := ambientFor(key).get()
			v = &variable{p: unsafe.Pointer(&value), typ: reflect.TypeFor[any]()}
		}
		all[key], _ = v.fingerprint(s)
	})
	return all
}

// localState encodes what can be compared of a value that cannot travel.
func (e *encoder) localState(l *layout, p unsafe.Pointer) {
	var state any
	switch name := typeName(l.typ); {
	case name == "log.Logger":
		switch (*log.Logger)(p).Writer().(type) {
		case *bytes.Buffer, *strings.Builder:
			e.refuse("it is a logger that writes to memory: " + WriteAdvice)
		}
	case l.local.opaque:
	case name == "os.File":
		state = (*os.File)(p).Name()
	case name == "sync.Map":
		entries := map[any]any{}
		for key, value := range (*sync.Map)(p).Range {
			entries[key] = value
		}
		state = entries
	case name == "sync/atomic.Value":
		state = (*atomic.Value)(p).Load()
	case name == "sync/atomic.Pointer":
		// Its first field, a [0]*T, is there to give the type.
		target := atomic.LoadPointer((*unsafe.Pointer)(unsafe.Add(p, l.field("v").offset)))
		e.block(layoutOf(l.typ.Field(0).Type.Elem().Elem()), target, 1)
	case l.local == localAtomic && l.size == 8:
		state = atomic.LoadUint64((*uint64)(p))
	case l.local == localAtomic && l.size == 4:
		state = atomic.LoadUint32((*uint32)(p))
	default:
		e.fields(l, p)
	}
	e.value(layoutFor[any](), unsafe.Pointer(&state))
}

// hold takes the locks among a struct's fields, since tasks may be using what they guard, and
// returns a function that releases them. It does not wait for long: the caller may hold one.
func hold(fields []field, p unsafe.Pointer) (release func()) {
	const tries, pause = 100, 100 * time.Microsecond
	var held []func()
	for _, f := range fields {
		var try func() bool
		var unlock func()
		switch f.typ {
		case reflect.TypeFor[sync.Mutex]():
			m := (*sync.Mutex)(unsafe.Add(p, f.offset))
			try, unlock = m.TryLock, m.Unlock
		case reflect.TypeFor[sync.RWMutex]():
			m := (*sync.RWMutex)(unsafe.Add(p, f.offset))
			try, unlock = m.TryRLock, m.RUnlock
		default:
			continue
		}
		for range tries {
			if try() {
				held = append(held, unlock)
				break
			}
			time.Sleep(pause)
		}
	}
	return func() {
		for _, unlock := range held {
			unlock()
		}
	}
}
