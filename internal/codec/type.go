package codec

import (
	"reflect"
	"strings"
	"sync"
)

// Type is the compiled form of a Go type. It is immutable and shared by all goroutines.
type Type struct {
	Err      error // why the type cannot be carried, as an *Error; nil if it can
	Size     int   // unsafe.Sizeof
	Flat     bool  // pointer-free, so it moves as raw memory; false if Err is set
	Mutable  bool  // reaches memory that user code could change; valid even if Err is set
	ExactKey bool  // DecodeKey(Key(v)) is indistinguishable from v

	rtype reflect.Type
	root  *node // nil if Err is set
}

var types sync.Map // reflect.Type to *Type

// For returns the compiled form of T. It never returns nil.
func For[T any]() *Type { return typeOf(reflect.TypeFor[T]()) }

func typeOf(rt reflect.Type) *Type {
	if t, ok := types.Load(rt); ok {
		return t.(*Type)
	}
	t := &Type{Size: int(rt.Size()), ExactKey: true, rtype: rt}
	t.inspect(rt, "", map[reflect.Type]bool{})
	if t.Err == nil {
		t.root = compile(rt)
		t.Flat = t.root.flat
	}
	shared, _ := types.LoadOrStore(rt, t)
	return shared.(*Type)
}

// inspect sets Err, Mutable and ExactKey from every type that rt reaches. path leads from t to rt.
func (t *Type) inspect(rt reflect.Type, path string, seen map[reflect.Type]bool) {
	if seen[rt] || rt.Kind() == reflect.Array && rt.Len() == 0 {
		return
	}
	seen[rt] = true
	if l := leafFor(rt); l != nil && !l.keyOnly() {
		t.ExactKey = t.ExactKey && l.exactKey
		return
	}
	if advice := refusal(rt); advice != "" {
		t.Mutable = t.Mutable || !isFlat(rt)
		t.refuse(rt, path, advice)
		return
	}
	switch rt.Kind() {
	case reflect.Float32, reflect.Float64, reflect.Complex64, reflect.Complex128:
		t.ExactKey = false
	case reflect.Struct:
		for i := range rt.NumField() {
			f := rt.Field(i)
			t.inspect(f.Type, path+"."+f.Name, seen)
		}
	case reflect.Array:
		t.inspect(rt.Elem(), path+"[]", seen)
	case reflect.Slice:
		t.Mutable = true
		t.inspect(rt.Elem(), path+"[]", seen)
	case reflect.Pointer:
		t.Mutable = true
		t.inspect(rt.Elem(), path, seen)
	case reflect.Map:
		t.Mutable = true
		t.inspect(rt.Key(), path+"[key]", seen)
		t.inspect(rt.Elem(), path+"[]", seen)
	default:
	}
}

// refuse records the first reason why t cannot be carried.
func (t *Type) refuse(rt reflect.Type, path, advice string) {
	if t.Err != nil {
		return
	}
	t.ExactKey = false
	switch {
	case path == "":
		t.Err = newError(t.rtype, "%s is %s", rt, advice)
	case path[0] == '.':
		t.Err = newError(t.rtype, "field %s has type %s, %s", path[1:], rt, advice)
	default:
		t.Err = newError(t.rtype, "element %s has type %s, %s", path, rt, advice)
	}
}

// refusal says what rt is and what to use instead, or returns "" if rt itself is no obstacle.
func refusal(rt reflect.Type) string {
	switch rt.Kind() {
	case reflect.Interface:
		if rt == reflect.TypeFor[error]() {
			return "an interface; keep the error's message in a string"
		}
		return "an interface; use a concrete type, or a struct with one field for each case"
	case reflect.Func:
		return "a function; keep the data that it needs instead"
	case reflect.Chan:
		return "a channel; use a slice"
	case reflect.UnsafePointer:
		return "an untyped address; use a typed pointer"
	case reflect.Struct:
		return structRefusal(rt)
	default:
		return ""
	}
}

// structRefusal finds structs that mean something only at their address or in their process. It goes by the
// package that declared the fields, so that it also catches types defined from them.
func structRefusal(rt reflect.Type) string {
	if sameLayout(rt, reflect.TypeFor[strings.Builder]()) {
		return "a builder, which must not be copied; use a string or a []byte"
	}
	for i := range rt.NumField() {
		switch rt.Field(i).PkgPath {
		case "sync", "sync/atomic", "internal/sync":
			return "a synchronization primitive; keep only the plain data that it guards"
		case "unique", "weak", "reflect":
			return "a handle that is valid in one process only; use the value that it refers to"
		case "os", "internal/poll", "runtime":
			return "a resource of one process; keep its name, and open it where it is used"
		}
	}
	return ""
}

// sameLayout reports whether rt is base or a type defined from it.
func sameLayout(rt, base reflect.Type) bool {
	return rt.Kind() == base.Kind() && rt.ConvertibleTo(base)
}

// isFlat reports whether values of rt hold no pointer.
func isFlat(rt reflect.Type) bool {
	switch rt.Kind() {
	case reflect.Array:
		return rt.Len() == 0 || isFlat(rt.Elem())
	case reflect.Struct:
		for i := range rt.NumField() {
			if !isFlat(rt.Field(i).Type) {
				return false
			}
		}
		return true
	case reflect.String, reflect.Slice, reflect.Map, reflect.Pointer,
		reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return false
	default:
		return true
	}
}
