package project

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/module"
)

var (
	//go:embed starter/main.go.txt
	starterMain []byte
	//go:embed starter/sample.txt
	starterSample []byte
)

type file struct {
	name string
	data []byte
}

// Init writes a module with a small word count into dir, which it creates if
// need be. If any of its files exists already, it writes none.
func Init(dir string) error {
	lib, err := findLibrary()
	if err != nil {
		return err
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	goMod, err := lib.goMod(modulePath(filepath.Base(abs)))
	if err != nil {
		return err
	}
	return createAll(dir, []file{
		{"go.mod", goMod},
		{"go.sum", lib.sum},
		{"main.go", starterMain},
		{"sample.txt", starterSample},
	})
}

// modulePath names a module after its directory. The domain keeps a directory
// called "sort" from clashing with the standard library.
func modulePath(dirName string) string {
	const domain = "example.com/"
	words := regexp.MustCompile(`[A-Za-z0-9_]+`).FindAllString(dirName, -1)
	if path := domain + strings.Join(words, "-"); module.CheckPath(path) == nil {
		return path
	}
	return domain + "app"
}

// createAll writes all the files or, on failure, removes those it wrote.
func createAll(dir string, files []file) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for i, f := range files {
		if err := create(filepath.Join(dir, f.name), f.data); err != nil {
			for _, written := range files[:i] {
				err = errors.Join(err, os.Remove(filepath.Join(dir, written.name)))
			}
			return err
		}
	}
	return nil
}

func create(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s already exists, and init never overwrites a file", path)
	}
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
