package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/brasa-engine/brasa/internal/scratch"
)

// The files travel with the job, in memory.
const (
	maxPacked = 256 << 20
	maxFiles  = 100_000
)

// A file is one that tasks find in their working directory.
type file struct {
	name  string // relative, with slashes
	isDir bool
	data  []byte
}

type packer struct {
	files   []file
	sources map[string]string // by name
	bytes   int64
}

// pack reads files and directories, each PATH or PATH#NAME, and those files of the working directory
// that the commands name as their programs or arguments. It makes a command that starts with the name
// of one of them run that file.
func pack(paths []string, commands ...*string) ([]file, error) {
	p := &packer{sources: map[string]string{}}
	for _, given := range paths {
		source := strings.TrimPrefix(given, "file://")
		name := filepath.Base(source)
		if _, err := os.Stat(source); err != nil && strings.Contains(source, "#") {
			source, name, _ = strings.CutLast(source, "#")
		} else if abs, err := filepath.Abs(source); err == nil {
			name = filepath.Base(abs)
		}
		if !filepath.IsLocal(name) || name == "." {
			return nil, fmt.Errorf("-file %s: %q cannot be a name in the working directory", given, name)
		}
		if err := p.add(source, path.Clean(filepath.ToSlash(name))); err != nil {
			return nil, fmt.Errorf("-file %s: %w", given, err)
		}
	}
	for _, command := range commands {
		plain := *command
		if i := strings.IndexAny(plain, "'\"\\$`<>|&;()"); i >= 0 {
			plain = plain[:i]
		}
		for i, word := range strings.Fields(plain) {
			name := path.Clean(word)
			// A bare program is one of PATH unless it was given as a file.
			bare := i == 0 && !strings.ContainsAny(word, "./")
			if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() && filepath.IsLocal(word) && !bare && p.sources[name] == "" {
				if err := p.add(word, name); err != nil {
					return nil, fmt.Errorf("the command's file %s: %w", word, err)
				}
			}
			if i == 0 && !strings.Contains(word, "/") && slices.ContainsFunc(p.files, func(f file) bool { return f.name == word && !f.isDir }) {
				*command = "./" + *command
			}
		}
	}
	return p.files, nil
}

func (p *packer) add(source, name string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if other := p.sources[name]; other != "" {
		if same, err := os.Stat(other); err == nil && os.SameFile(info, same) {
			return nil
		}
		return fmt.Errorf("%s has the name %s too: give another as PATH#NAME", other, name)
	}
	p.sources[name] = source
	switch p.bytes += info.Size(); {
	case p.bytes > maxPacked || len(p.files) == maxFiles:
		return fmt.Errorf("a job's files are limited to %d MiB and %d names: put larger ones where all nodes see them", maxPacked>>20, maxFiles)
	case info.Mode().IsRegular():
		data, err := os.ReadFile(source)
		p.files = append(p.files, file{name: name, data: data})
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a directory", source)
	}
	p.files = append(p.files, file{name: name, isDir: true})
	entries, err := os.ReadDir(source)
	for _, entry := range entries {
		if err == nil {
			err = p.add(filepath.Join(source, entry.Name()), name+"/"+entry.Name())
		}
	}
	return err
}

// local is this process's copy of the files of each job.
var local struct {
	sync.Mutex
	dir      *scratch.Dir
	unpacked map[string]string // by the job's id
}

// RemoveFiles removes what tasks have left in this process's temporary directory.
func RemoveFiles() error {
	local.Lock()
	defer local.Unlock()
	if local.dir == nil {
		return nil
	}
	dir := local.dir
	local.dir = nil
	return dir.Close()
}

// newDir makes a working directory with links to the job's files.
func (j *Job) newDir() (string, error) {
	files, dir, err := j.unpack()
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(files)
	err = cmp.Or(err, os.Mkdir(dir, 0o700))
	for _, entry := range entries {
		err = cmp.Or(err, os.Symlink(filepath.Join(files, entry.Name()), filepath.Join(dir, entry.Name())))
	}
	return dir, err
}

// unpack returns the directory of the job's files, and a new name beside it. No command starts while
// they are written, so none inherits one that is open, which could then not be run.
func (j *Job) unpack() (files, fresh string, err error) {
	local.Lock()
	defer local.Unlock()
	if local.dir == nil {
		local.dir, local.unpacked = scratch.Open(""), map[string]string{}
	}
	if files = local.unpacked[j.id]; files == "" {
		if files, err = local.dir.NewPath(); err == nil {
			err = j.write(files)
		}
		if err != nil {
			return "", "", err
		}
		local.unpacked[j.id] = files
	}
	fresh, err = local.dir.NewPath()
	return files, fresh, err
}

// write makes every file executable, as Hadoop does, and read-only, since tasks share it.
func (j *Job) write(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for _, f := range j.files {
		name := filepath.Join(dir, f.name)
		var err error
		if f.isDir {
			err = os.MkdirAll(name, 0o700)
		} else {
			err = errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, f.data, 0o500))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
