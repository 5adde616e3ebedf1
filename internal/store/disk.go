package store

import (
	"bytes"
	"fmt"
	"runtime"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"

	"github.com/brasa-engine/brasa/internal/store/journal"
)

// incomingDir holds the files of snapshots that are being received.
const incomingDir = "incoming"

func (s *Store) openDisk() (err error) {
	home := s.config.Home
	s.options = &pebble.Options{
		FS: s.fs, FormatMajorVersion: pebble.FormatTableFormatV6, Logger: diskLogger{s},
		// A node that has voted must never start with an empty memory of it.
		ErrorIfNotExists: home.identity.Boot > 0,
		CacheSize:        s.config.Memory,
		MemTableSize:     uint64(min(max(s.config.Memory/4, 1<<20), 256<<20)), // charged to the cache
		// A stalled write stalls the loop, and so Raft's heartbeats.
		MemTableStopWritesThreshold: 3, L0CompactionThreshold: 4, L0StopWritesThreshold: 200,
		LBaseMaxBytes:              max(s.config.Memory, 64<<20),
		CompactionConcurrencyRange: func() (int, int) { return 1, max(runtime.GOMAXPROCS(0)/3, 1) },
	}
	// A table with both rows and the journal would overlap all rows between, and have them compacted.
	s.options.Experimental.SpanPolicyFunc = pebble.MakeStaticSpanPolicyFunc(bytes.Compare, journal.Bounds(), pebble.SpanPolicy{})
	s.options.TargetFileSizes[0] = 16 << 20
	s.options.Levels[0].FilterPolicy = bloom.FilterPolicy(10) // the lower levels inherit it
	s.options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionFastest })
	s.options.EnsureDefaults()

	incoming := s.fs.PathJoin(home.path, incomingDir)
	if err := s.fs.RemoveAll(incoming); err != nil {
		return err
	}
	if err := s.fs.MkdirAll(incoming, 0o700); err != nil {
		return err
	}
	s.db, err = pebble.Open(s.fs.PathJoin(home.path, "data"), s.options)
	return err
}

// diskLogger is Pebble's logger, and with its further methods Raft's.
type diskLogger struct{ store *Store }

func (diskLogger) Infof(string, ...any) {}

func (l diskLogger) Errorf(format string, args ...any) {
	l.store.log.Warn("storage", "error", fmt.Sprintf(format, args...))
}

// Fatalf must not return, and may be called on a goroutine of Pebble's.
func (l diskLogger) Fatalf(format string, args ...any) {
	l.store.fail(fmt.Errorf(format, args...))
	runtime.Goexit()
}

// raftLogger drops what Raft tells of its normal work. A broken invariant ends the process.
type raftLogger struct{ diskLogger }

func (raftLogger) Debug(...any)                      {}
func (raftLogger) Debugf(string, ...any)             {}
func (raftLogger) Info(...any)                       {}
func (raftLogger) Warning(...any)                    {}
func (raftLogger) Warningf(string, ...any)           {}
func (l raftLogger) Error(args ...any)               { l.Errorf("%s", fmt.Sprint(args...)) }
func (l raftLogger) Fatal(args ...any)               { l.Panic(args...) }
func (raftLogger) Panic(args ...any)                 { panic(fmt.Sprint(args...)) }
func (raftLogger) Panicf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

// recovered returns the error that a goroutine has panicked with. Any other panic is a bug, and goes on.
func recovered(value any) (error, bool) {
	err, isError := value.(error)
	if _, bug := value.(runtime.Error); value != nil && (bug || !isError) {
		panic(value)
	}
	return err, isError
}

// must panics with an error of the disk, for spawn to recover.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
