package ship

import (
	"cmp"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Errors are compared by address, so one that a package variable holds travels as a reference
// to that variable. An iface here is a type and a pointer of that type.

// sentinels are the errors that variables which never travel held at start-up.
type sentinels struct {
	offsets map[iface]uint64 // by type and pointer
	errors  map[uint64]error
}

var (
	binarySentinels = sync.OnceValue(func() *sentinels {
		return (&sentinels{map[iface]uint64{}, map[uint64]error{}}).with(binaryImage)
	})
	pluginSentinels atomic.Pointer[sentinels] // with those of the binary
)

func startSentinels() *sentinels { return cmp.Or(pluginSentinels.Load(), binarySentinels()) }

// with returns s and the errors of an image whose packages have just been initialised.
func (s *sentinels) with(m *image) *sentinels {
	if checkImage() != nil {
		return s
	}
	s = &sentinels{maps.Clone(s.offsets), maps.Clone(s.errors)}
	m.eachErrorVariable(func(variable unsafe.Pointer, err error) {
		t := reflect.TypeOf(err)
		if t.Kind() != reflect.Pointer || variableAt(variable) != nil {
			return
		}
		if key := (iface{typePointer(t), (*iface)(variable).data}); s.offsets[key] == 0 {
			s.offsets[key] = offsetOf(variable)
		}
		s.errors[offsetOf(variable)] = err
	})
	return s
}

// received has the errors that SetGlobals last put in variables, so that one which a task
// returns to the driver is the driver's own again.
var received struct {
	sync.Mutex
	errors map[*variable]iface
}

func (v *variable) noteError() {
	value := reflect.NewAt(v.typ, v.p).Elem()
	if value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	if value.Kind() != reflect.Pointer || value.IsNil() || !value.Type().Implements(reflect.TypeFor[error]()) {
		return
	}
	received.Lock()
	defer received.Unlock()
	if received.errors == nil {
		received.errors = map[*variable]iface{}
	}
	received.errors[v] = iface{typePointer(value.Type()), value.UnsafePointer()}
}

func receivedIn(err iface) *variable {
	received.Lock()
	defer received.Unlock()
	for v, held := range received.errors {
		if held == err {
			return v
		}
	}
	return nil
}

// sentinel encodes an interface that holds the pointer p, if that is a variable's error.
func (e *encoder) sentinel(held *layout, p unsafe.Pointer) bool {
	err := iface{typePointer(held.typ), p}
	if offset, ok := startSentinels().offsets[err]; ok {
		e.reach.addType(held.typ)
		e.tag(tagSentinel)
		e.uint(offset)
		return true
	}
	if e.comparing || e.snapshot || held.typ.NumMethod() == 0 {
		return false
	}
	v := receivedIn(err)
	if v != nil {
		e.tag(tagReceived)
		e.text(v.key)
	}
	return v != nil
}

func (d *decoder) sentinel() reflect.Value {
	err, ok := startSentinels().errors[d.uint()]
	if !ok {
		panic(failure{d.at.refuse("it holds an error that a package made at start-up in one process, but not in the other")})
	}
	return reflect.ValueOf(err)
}

func (d *decoder) received() reflect.Value {
	v := variableWith(d.text())
	if v == nil {
		d.corrupt("an unknown variable")
	}
	return reflect.ValueOf(reflect.NewAt(v.typ, v.p).Elem().Interface())
}
