package store

import (
	"crypto/rand"
	"errors"

	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/brasa-engine/brasa/internal/store/machine"
	"github.com/brasa-engine/brasa/internal/store/proto"
)

const (
	// Fewer bytes than this are written as a batch: ingesting files takes several syncs.
	leastIngested = 256 << 10
	tableBytes    = 32 << 20
)

// tables are files of rows, in order, for Pebble to ingest.
type tables struct {
	store   *Store
	paths   []string
	file    *sstable.Writer
	written int
}

func (t *tables) write(key, value []byte) error {
	if s := t.store; t.file == nil {
		path := s.fs.PathJoin(s.config.Home.path, incomingDir, rand.Text())
		file, err := s.fs.Create(path, vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		t.paths, t.written = append(t.paths, path), 0
		t.file = sstable.NewWriter(objstorageprovider.NewFileWritable(file), s.options.MakeWriterOptions(0, s.db.TableFormat()))
	}
	if err := t.file.Set(key, value); err != nil {
		return err
	}
	if t.written += len(key) + len(value); t.written < tableBytes {
		return nil
	}
	return t.endFile()
}

// endFile syncs the file.
func (t *tables) endFile() (err error) {
	if t.file != nil {
		err, t.file = t.file.Close(), nil
	}
	return err
}

func (t *tables) discard() {
	_ = t.endFile()
	for _, path := range t.paths {
		_ = t.store.fs.Remove(path) // one that was ingested is gone
	}
}

// An ingestion stores the rows of one entry of a bulk load as a file, off the loop. They so pass
// through neither Pebble's log nor its compactions. Here the rows get ahead of the applied index,
// which does no harm: nothing reads a hidden collection, and applying again writes the same.
type ingestion struct {
	index   uint64
	running bool
	rows    uint64 // 0 if they are to be written as any others
}

// ingest reports whether it has begun an ingestion for the replica's next entry.
func (l *loop) ingest(r *replica, e *pb.Entry) bool {
	in := proto.Reader{Data: e.Data}
	if len(e.Data) < leastIngested || e.GetType() != pb.EntryNormal || in.Byte() != entryRequests {
		return false
	}
	var q proto.Request
	_, now := in.Uint(), int64(in.Uint())
	q.Read(&in)
	ops, shard := r.log.State.Bulk(&q), r.descriptor()
	if ops == nil || in.More() {
		return false
	}
	r.ingestion = ingestion{index: e.GetIndex(), running: true}
	store := func() {
		files := tables{store: l.Store}
		defer files.discard()
		rows, err := machine.Table(shard, ops, now, files.write)
		if must(errors.Join(err, files.endFile())); rows > 0 {
			must(l.db.Ingest(l.ctx, files.paths))
			l.step("load ingested")
		}
		l.post(func(l *loop) {
			r.ingestion.running, r.ingestion.rows = false, rows
			r.usage.written += int64(len(ops))
			if l.touch(r); l.unwanted(r) {
				l.destroy(r)
			}
		})
	}
	l.post(func(l *loop) { l.spawn(store) }) // once the earlier entries are in the database
	return true
}
