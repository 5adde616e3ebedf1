package codec

import (
	"encoding/binary"
	"reflect"
	"sync"
	"time"
	"unsafe"
)

// instantBias turns Unix seconds into an unsigned number that orders as time.Time.Compare does: it moves the
// epoch to year 1 and flips the sign bit.
const instantBias = 62135596800 + 1<<63

// encodeInstant appends 8 bytes of seconds and 4 of nanoseconds. That is the key of a time, and the start of its value.
func encodeInstant(_ *state, dst []byte, p unsafe.Pointer) []byte {
	t := (*time.Time)(p)
	dst = binary.BigEndian.AppendUint64(dst, uint64(t.Unix())+instantBias)
	return binary.BigEndian.AppendUint32(dst, uint32(t.Nanosecond()))
}

func decodeInstant(s *state, src []byte, p unsafe.Pointer) []byte {
	b, src := s.take(src, 12)
	sec, nsec := binary.BigEndian.Uint64(b)-instantBias, binary.BigEndian.Uint32(b[8:])
	if nsec >= uint32(time.Second) {
		panic(s.typ.corrupt("a time has too many nanoseconds"))
	}
	*(*time.Time)(p) = time.Unix(int64(sec), int64(nsec)).UTC()
	return src
}

func encodeTime(s *state, dst []byte, p unsafe.Pointer) []byte {
	return s.zones.append(encodeInstant(s, dst, p), (*time.Time)(p).Location())
}

func decodeTime(s *state, src []byte, p unsafe.Pointer) []byte {
	loc, src := s.takeZone(decodeInstant(s, src, p))
	if loc == nil {
		panic(s.typ.corrupt("a time has no zone"))
	}
	t := (*time.Time)(p)
	*t = t.In(loc)
	return src
}

// cloneTime drops the monotonic reading, as encoding does, so that a row is the same on either path.
func cloneTime(dst, src unsafe.Pointer) { *(*time.Time)(dst) = (*time.Time)(src).Round(0) }

func encodeLocation(s *state, dst []byte, p unsafe.Pointer) []byte {
	return s.zones.append(dst, *(**time.Location)(p))
}

func decodeLocation(s *state, src []byte, p unsafe.Pointer) []byte {
	*(**time.Location)(p), src = s.takeZone(src)
	return src
}

// A zone is one of these tags. From zoneFixed on, a body follows as a string.
const (
	zoneNil = iota
	zoneUTC
	zoneLocal // the local zone of whichever process decodes it
	zoneFixed // 8 bytes of offset, then the name
	zoneNamed // a name under which time.LoadLocation finds the same rules
	zoneRules // the value encoding of the time.Location itself
)

// maxCachedZones bounds each map of a zoneCache against input in which every row has a zone of its own.
const maxCachedZones = 1024

// zoneCache remembers the zones that one Coder has seen.
type zoneCache struct {
	encoded map[*time.Location][]byte
	decoded map[string]*time.Location
}

func remember[K comparable, V any](m *map[K]V, k K, v V) {
	if *m == nil || len(*m) >= maxCachedZones {
		*m = map[K]V{}
	}
	(*m)[k] = v
}

func (z *zoneCache) append(dst []byte, loc *time.Location) []byte {
	switch loc {
	case nil:
		return append(dst, zoneNil)
	case time.UTC:
		return append(dst, zoneUTC)
	case time.Local:
		return append(dst, zoneLocal)
	}
	if b, ok := z.encoded[loc]; ok {
		return append(dst, b...)
	}
	// Fixed zones bypass the cache, since time.Parse can make a new one for each row.
	probe := time.Unix(0, 0).In(loc)
	name, offset := probe.Zone()
	if start, end := probe.ZoneBounds(); start.IsZero() && end.IsZero() && name == loc.String() {
		dst = binary.AppendUvarint(append(dst, zoneFixed), uint64(8+len(name)))
		return append(binary.BigEndian.AppendUint64(dst, uint64(offset)), name...)
	}
	b := encodeZoneRules(loc)
	remember(&z.encoded, loc, b)
	return append(dst, b...)
}

func encodeZoneRules(loc *time.Location) []byte {
	if known, err := loadZone(loc.String()); err == nil && reflect.DeepEqual(known, loc) {
		return appendString([]byte{zoneNamed}, loc.String())
	}
	return appendString([]byte{zoneRules}, string(New[time.Location]().Bytes(*loc)))
}

func (s *state) takeZone(src []byte) (*time.Location, []byte) {
	tag, rest := s.take(src, 1)
	switch tag[0] {
	case zoneNil:
		return nil, rest
	case zoneUTC:
		return time.UTC, rest
	case zoneLocal:
		return time.Local, rest
	}
	body, rest := s.takeString(rest)
	whole := src[:len(src)-len(rest)]
	loc := s.zones.decoded[string(whole)]
	if loc == nil {
		loc = s.newZone(tag[0], body)
		remember(&s.zones.decoded, string(whole), loc)
	}
	return loc, rest
}

func (s *state) newZone(tag byte, body []byte) *time.Location {
	switch tag {
	case zoneFixed:
		offset, name := s.take(body, 8)
		return time.FixedZone(string(name), int(bigEndian(offset)))
	case zoneNamed:
		loc, err := loadZone(string(body))
		if err != nil {
			panic(newError(s.typ.rtype, `%v; to build the zones into the program, import _ "time/tzdata"`, err))
		}
		return loc
	case zoneRules:
		return new(New[time.Location]().Decode(body))
	}
	panic(s.typ.corrupt("a time zone has an unknown tag"))
}

var loadedZones sync.Map // name to *time.Location

// loadZone is time.LoadLocation, reading each zone's file once.
func loadZone(name string) (*time.Location, error) {
	if loc, ok := loadedZones.Load(name); ok {
		return loc.(*time.Location), nil
	}
	loc, err := time.LoadLocation(name)
	if err == nil {
		loadedZones.Store(name, loc)
	}
	return loc, err
}
