package columnar

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/brasa-engine/brasa/internal/format"
)

// TagKeys are the struct tags that name a field's column, in order.
var TagKeys = []string{"parquet", "csv"}

// options are what a field's tag says after the name, in parquet-go's spelling. Those of its
// options that choose an encoding are ignored.
type options struct {
	date             bool
	tick             time.Duration // of a timestamp
	scale, precision int           // of a decimal
}

func optionsOf(m format.Member) (o options, err error) {
	for option := range strings.SplitSeq(m.Options, ",") {
		switch name, _, _ := strings.Cut(option, "("); name {
		case "date":
			o.date = true
		case "timestamp":
			o.tick = map[string]time.Duration{
				"timestamp": time.Millisecond, "timestamp(millisecond)": time.Millisecond,
				"timestamp(microsecond)": time.Microsecond, "timestamp(nanosecond)": time.Nanosecond,
			}[option]
			if o.tick == 0 {
				return o, fmt.Errorf("field %s: in %q, the unit must be millisecond, microsecond or nanosecond", m.Name, option)
			}
		case "decimal":
			_, err := fmt.Sscanf(option, "decimal(%d:%d)", &o.scale, &o.precision)
			if err != nil || o.scale < 0 || o.precision < max(o.scale, 1) || o.precision > 18 {
				return o, fmt.Errorf("field %s: %q must be decimal(SCALE:PRECISION), with a precision of at most 18", m.Name, option)
			}
		}
	}
	return o, nil
}

// isRecord reports whether t is a struct whose fields are columns.
func isRecord(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !format.IsTime(t) && !format.IsText(t)
}

// Check reports why no file could be read into a t, or be written from one.
func Check(t reflect.Type) error {
	if !isRecord(t) {
		return fmt.Errorf("%v is not a struct, so it has no names for columns", t)
	}
	return checkType(t, t.String(), nil)
}

func checkType(t reflect.Type, name string, inside []reflect.Type) error {
	if slices.Contains(inside, t) {
		return fmt.Errorf("%s has type %v, which contains itself", name, t)
	}
	inside = append(inside, t)
	switch k := t.Kind(); {
	case format.IsTime(t), format.IsText(t), k == reflect.String, k >= reflect.Bool && k <= reflect.Float64:
		return nil
	case k == reflect.Pointer && t.Elem().Kind() != reflect.Pointer, k == reflect.Slice, k == reflect.Array && t.Len() > 0:
		return checkType(t.Elem(), name, inside)
	case k == reflect.Map && t.Key().Kind() != reflect.Pointer:
		if err := checkType(t.Key(), name, inside); err != nil {
			return err
		}
		return checkType(t.Elem(), name, inside)
	case k != reflect.Struct:
		return fmt.Errorf("%s has type %v, which a column cannot hold: skip the field with the tag `parquet:\"-\"`", name, t)
	}
	members := format.Members(t, TagKeys...)
	if len(members) == 0 {
		return fmt.Errorf("%s has no exported fields", name)
	}
	for i, m := range members {
		for _, earlier := range members[:i] {
			if m.Matches([]string{earlier.Column()}) != nil && (m.Tag == "" || earlier.Tag == "" || m.Tag == earlier.Tag) {
				return fmt.Errorf("fields %s and %s match the same column: give each a `parquet:\"name\"` tag of its own", earlier.Name, m.Name)
			}
		}
		if _, err := optionsOf(m); err != nil {
			return err
		}
		if err := checkType(m.Type, "field "+m.Name, inside); err != nil {
			return err
		}
	}
	return nil
}
