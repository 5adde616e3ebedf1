package ml

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// formatVersion is that of saved models.
const formatVersion = 1

// A Model is a result of a fit.
type Model interface {
	Linear | Logistic | KMeans
	kind() string
	check() error
}

func (Linear) kind() string   { return "linear" }
func (Logistic) kind() string { return "logistic" }
func (KMeans) kind() string   { return "kmeans" }

type saved[M any] struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
	Model   M      `json:"model"`
}

// Save writes a model to a file as JSON, with every bit of its numbers. An earlier file is
// replaced whole or not at all.
func Save[M Model](path string, model M) error {
	text, err := json.Marshal(saved[M]{formatVersion, model.kind(), model})
	if err = cmp.Or(model.check(), err); err == nil {
		err = replace(path, append(text, '\n'))
	}
	if err != nil {
		return fmt.Errorf("saving a model to %s: %w", path, err)
	}
	return nil
}

func replace(path string, content []byte) error {
	old, absent := os.Stat(path)
	if absent == nil && !old.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	dir, _ := filepath.Split(path)
	f, err := os.OpenFile(dir+".model-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if absent == nil {
		err = f.Chmod(old.Mode().Perm())
	}
	if err == nil {
		_, err = f.Write(content)
	}
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// Load reads a model that Save wrote.
func Load[M Model](path string) (model M, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		model, err = decode[M](text)
	}
	if err != nil {
		return *new(M), fmt.Errorf("loading a model from %s: %w", path, err)
	}
	return model, nil
}

func decode[M Model](text []byte) (model M, err error) {
	var file saved[json.RawMessage]
	switch err := json.Unmarshal(text, &file); {
	case err != nil:
		return model, err
	case file.Version == 0 || file.Model == nil:
		return model, errors.New("the file is not a saved model")
	case file.Version != formatVersion:
		return model, fmt.Errorf("the file has format version %d, and this program reads version %d", file.Version, formatVersion)
	case file.Kind != model.kind():
		return model, fmt.Errorf("the model is of kind %q, not %q", file.Kind, model.kind())
	}
	if err := json.Unmarshal(file.Model, &model); err != nil {
		return model, err
	}
	return model, model.check()
}
