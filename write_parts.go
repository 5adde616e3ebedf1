package brasa

import (
	"context"
	"fmt"
	"io"

	"github.com/brasa-engine/brasa/internal/codec"
	"github.com/brasa-engine/brasa/internal/driver"
	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/output"
	"github.com/brasa-engine/brasa/internal/plan"
	"github.com/brasa-engine/brasa/internal/record"
	"github.com/brasa-engine/brasa/internal/work"
)

const (
	// maxOpenFiles is the most files that a task writes at once.
	maxOpenFiles = 32
	// openFileBytes is allowed for the buffers of one, with its compressor and its upload.
	openFileBytes = 8 << 20
)

// A fileFormat is an [OutputFormat] without its row type. A task puts each row in one
// variable, and row points to that.
type fileFormat interface {
	kind(row any, compression string) (FileKind, error)
	create(env *work.Env, w io.Writer, settings FileSettings, row any) (boundWriter, error)
}

// A boundWriter writes the row that its variable holds. It is released whether or not it
// was closed.
type boundWriter interface {
	write() error
	Close() error
	release()
}

// A writeJob is what the tasks of a write share.
type writeJob struct {
	staging     *output.Staging
	format      fileFormat
	kind        FileKind
	compression string
	splitBy     []string
}

func writeRows[T any](ctx context.Context, rows *driver.Lazy, name, dir string, f fileFormat, opts []WriteOption) error {
	job := &writeJob{format: f}
	return job.run(ctx, rows, name, newDirectory(dir, opts), writeOp[T]{job}, new(T), codec.For[T]().Err)
}

// run writes the rows. uncarried is why they cannot be encoded, which only a split needs.
func (j *writeJob) run(ctx context.Context, rows *driver.Lazy, name string, to *directory, op, row any, uncarried error) error {
	j.staging, j.compression, j.splitBy = &to.staging, to.compression, to.splitBy
	var refusal error
	var shape driver.Shape
	if j.kind, refusal = j.format.kind(row, j.compression); refusal == nil && len(j.splitBy) > 0 {
		if _, refusal = j.split(row); refusal == nil && uncarried != nil {
			refusal = fmt.Errorf("SplitBy may have to sort the rows: %w", uncarried)
		}
		shape = driver.Holder
	}
	return to.write(ctx, rows.Chain(name, refusal, op, shape))
}

func (j *writeJob) split(row any) (*format.Split, error) {
	return format.BindSplit(row, j.splitBy, j.kind.Tags)
}

type writeOp[T any] struct{ job *writeJob }

func (op writeOp[T]) Each(t *exec.Task, n *plan.Node, part int, emit func(string)) {
	row := new(T)
	w := op.job.begin(t, n, part, row)
	defer w.release()
	if w.split != nil {
		coder := codec.New[T]()
		w.encode, w.decode = func() []byte { return coder.Bytes(*row) }, func(b []byte) { *row = coder.Decode(b) }
	}
	exec.Each(t, n.Deps[0], part, func(v T) {
		*row = v
		w.write()
	})
	emit(w.finish())
}

// A partWriter writes the files of one partition: one, or one for each directory of a split.
//
// The first few directories get their rows at once. The rows of the others are sorted, and
// written afterwards a directory at a time. The sort is stable, so either way gives the same rows.
type partWriter struct {
	*writeJob
	task     *exec.Task
	node     *plan.Node
	attempt  *output.Attempt
	settings FileSettings
	row      any

	files []partFile // that are open

	split  *format.Split
	dir    []byte
	byDir  map[string]boundWriter
	room   int // for open files
	later  *record.Sorter
	encode func() []byte
	decode func([]byte)
}

type partFile struct {
	rows boundWriter
	file io.Closer
}

func (j *writeJob) begin(t *exec.Task, n *plan.Node, part int, row any) *partWriter {
	attempt, err := j.staging.Attempt(t.Context, part, int(t.ID))
	t.Check(err)
	w := &partWriter{writeJob: j, task: t, node: n, attempt: attempt, row: row}
	w.settings = FileSettings{Compression: j.compression, Memory: t.Quota / 2}
	if len(j.splitBy) > 0 {
		w.split, err = j.split(row)
		w.check(err)
		w.room, w.byDir = min(max(t.Quota/2/openFileBytes, 1), maxOpenFiles), map[string]boundWriter{}
		w.settings.Omit, w.settings.Memory = w.split.Fields, t.Quota/2/w.room
	}
	return w
}

func (w *partWriter) check(err error) {
	if err != nil {
		w.task.FailIn(w.node, err)
	}
}

func (w *partWriter) open(dir string) boundWriter {
	file, err := w.attempt.Create(dir, w.kind.Suffix)
	w.task.Check(w.task.Unshared("the output directory", err))
	file = format.Compress(checkedFile{file, w.task}, w.kind.Suffix)
	rows, err := w.format.create(&w.task.Env, file, w.settings, w.row)
	w.check(err)
	w.files = append(w.files, partFile{rows, file})
	return rows
}

// A checkedFile remembers a failure as its task's, so that it is not blamed on a row.
type checkedFile struct {
	io.WriteCloser
	task *exec.Task
}

func (f checkedFile) Write(b []byte) (int, error) {
	n, err := f.WriteCloser.Write(b)
	if f.task.Err == nil {
		f.task.Err = err
	}
	return n, err
}

func (w *partWriter) write() {
	if w.split != nil {
		w.writeSplit()
		return
	}
	if len(w.files) == 0 {
		w.open("")
	}
	w.check(w.files[0].rows.write())
}

func (w *partWriter) writeSplit() {
	var err error
	w.dir, err = w.split.Append(w.dir[:0])
	w.check(err)
	rows := w.byDir[string(w.dir)]
	if rows == nil && len(w.files) < w.room {
		rows = w.open(string(w.dir))
		w.byDir[string(w.dir)] = rows
	}
	if rows != nil {
		w.check(rows.write())
		return
	}
	if w.later == nil {
		w.later = record.NewSorter(&w.task.Env, record.Order{By: record.Hashed})
	}
	w.later.Add(record.Record{Key: w.dir, Value: w.encode()})
}

func (w *partWriter) closeFiles() {
	for _, f := range w.files {
		w.check(f.rows.Close())
		w.task.Check(f.file.Close())
	}
	w.releaseFiles()
}

func (w *partWriter) finish() (receipt string) {
	w.task.Check(w.task.Err)
	if w.split == nil && len(w.files) == 0 {
		w.open("")
	}
	w.closeFiles()
	if w.later != nil {
		w.writeSorted()
	}
	receipt, err := w.attempt.Finish()
	w.task.Check(err)
	return receipt
}

func (w *partWriter) writeSorted() {
	w.later.Finish()
	w.settings.Memory *= w.room
	var rows boundWriter
	for r, ok := w.later.Next(); ok; r, ok = w.later.Next() {
		if rows == nil || string(r.Key) != string(w.dir) {
			w.closeFiles()
			rows, w.dir = w.open(string(r.Key)), append(w.dir[:0], r.Key...)
		}
		w.decode(r.Value)
		w.check(rows.write())
	}
	w.closeFiles()
}

func (w *partWriter) releaseFiles() {
	for _, f := range w.files {
		f.rows.release()
	}
	clear(w.byDir)
	clear(w.files)
	w.files = w.files[:0]
}

func (w *partWriter) release() {
	w.releaseFiles()
	if w.later != nil {
		w.later.Close()
	}
	w.attempt.Discard()
}
