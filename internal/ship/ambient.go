package ship

import (
	"flag"
	"os"
	"reflect"
	"strings"
	"time"
)

// An ambient is state of the process that travels like a package variable.
type ambient struct {
	get func() any
	set func(any) error
}

var (
	// startZone is what times in the local zone point to, even if time.Local is assigned.
	startZone = time.Local
	timeType  = reflect.TypeFor[time.Time]()
	zoneType  = func() reflect.Type {
		if f, ok := reflect.TypeFor[time.Location]().FieldByName("cacheZone"); ok {
			return f.Type.Elem()
		}
		return nil
	}()
)

func ambientFor(key string) *ambient {
	switch key {
	case ArgsKey:
		return &ambient{
			func() any { return os.Args },
			func(v any) error { os.Args = v.([]string); return nil },
		}
	case FlagArgsKey:
		return &ambient{
			func() any { return flag.Args() },
			func(v any) error { return flag.CommandLine.Parse(append([]string{"--"}, v.([]string)...)) },
		}
	case DirKey:
		return &ambient{func() any { return currentDir() }, setDir}
	case ZoneKey:
		return &ambient{func() any { return loaded(time.Local) }, setZone}
	}
	name, ok := strings.CutPrefix(key, EnvPrefix)
	if !ok {
		return nil
	}
	return &ambient{
		func() any {
			if value, ok := os.LookupEnv(name); ok {
				return value
			}
			return nil
		},
		func(v any) error {
			if v == nil {
				return os.Unsetenv(name)
			}
			return os.Setenv(name, v.(string))
		},
	}
}

// loaded returns a zone's rules. Those of the local zone are read on first use.
func loaded(zone *time.Location) time.Location {
	_ = zone.String()
	return *zone
}

// setZone writes only if it must, because the executor's own goroutines read the zone.
func setZone(v any) error {
	if zone := v.(time.Location); !reflect.DeepEqual(zone, loaded(time.Local)) {
		_ = loaded(startZone)
		*startZone, time.Local = zone, startZone
	}
	return nil
}
