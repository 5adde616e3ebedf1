package brasa

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/brasa-engine/brasa/internal/exec"
	"github.com/brasa-engine/brasa/internal/format"
	"github.com/brasa-engine/brasa/internal/output"
	"github.com/brasa-engine/brasa/internal/plan"
)

// WriteFiles writes a file for each pair, with the key for its name and the value for its
// contents. dir is as for [Dataset.WriteText].
//
// A name is a relative path with slashes. One that could leave dir is an error, and so is one
// that is used twice. A name that ends in .gz or .zst has its contents compressed.
func WriteFiles[V ~string | ~[]byte](ctx context.Context, files Pairs[string, V], dir string, opts ...WriteOption) error {
	to := newDirectory(dir, opts)
	var refusal error
	if len(to.splitBy) > 0 {
		refusal = errors.New("SplitBy does not apply: put the directories in the names")
	}
	op := writeFilesOp[V]{&to.staging, compressedSuffix(to.compression)}
	return to.write(ctx, files.lazy.Chain("WriteFiles", refusal, op, 0))
}

type writeFilesOp[V ~string | ~[]byte] struct {
	staging *output.Staging
	suffix  string
}

func (op writeFilesOp[V]) Each(t *exec.Task, n *plan.Node, part int, emit func(string)) {
	attempt, err := op.staging.Attempt(t.Context, part, int(t.ID))
	t.Check(err)
	defer attempt.Discard()
	exec.Each(t, n.Deps[0], part, func(p Pair[string, V]) {
		if err := writeFile(attempt, p.Key, op.suffix, []byte(p.Value)); err != nil {
			t.FailIn(n, t.Unshared("the output directory", err))
		}
	})
	t.Check(t.Err)
	receipt, err := attempt.Finish()
	t.Check(err)
	emit(receipt)
}

func writeFile(attempt *output.Attempt, name, suffix string, contents []byte) error {
	// The attempt keeps the name, which must not pin a read buffer.
	if name = strings.Clone(name); !strings.HasSuffix(name, suffix) && fs.ValidPath(name) && name != "." {
		name += suffix
	}
	if strings.EqualFold(path.Ext(name), ".bz2") {
		return fmt.Errorf("%q: bzip2 can only be read", name)
	}
	file, err := attempt.CreateNamed(name)
	if err != nil {
		return err
	}
	file = format.Compress(file, name)
	if _, err := file.Write(contents); err != nil {
		return err
	}
	return file.Close()
}
