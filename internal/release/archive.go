package release

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// An entry is a file of an archive, or a symbolic link.
type entry struct {
	name, link string
	data       []byte
	executable bool
}

// Pack writes the archive of a platform into dir, with binary as its command, and returns its name.
func (r *Release) Pack(platform, binary, dir string) (string, error) {
	command, err := os.ReadFile(binary)
	if err != nil {
		return "", err
	}
	source, err := r.source()
	if err != nil {
		return "", err
	}
	licences, err := r.licences(command)
	if err != nil {
		return "", err
	}
	top := "brasa-" + r.Version + "-" + strings.ReplaceAll(platform, "/", "-")
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	w := tar.NewWriter(zipped)
	for _, e := range slices.Concat([]entry{{name: "bin/brasa", data: command, executable: true}}, licences, source) {
		h := &tar.Header{Name: top + "/" + e.name, Linkname: e.link, Size: int64(len(e.data)), Mode: 0o644, ModTime: r.time}
		if e.executable {
			h.Mode = 0o755
		}
		if e.link != "" {
			h.Typeflag = tar.TypeSymlink
		}
		if err := w.WriteHeader(h); err != nil {
			return "", err
		}
		if _, err := w.Write(e.data); err != nil {
			return "", err
		}
	}
	if err := errors.Join(w.Close(), zipped.Close(), os.MkdirAll(dir, 0o777)); err != nil {
		return "", err
	}
	return top + ".tar.gz", os.WriteFile(filepath.Join(dir, top+".tar.gz"), archive.Bytes(), 0o666)
}

// source returns the commit's files under src, and its licence at the top too.
func (r *Release) source() (entries []entry, _ error) {
	out, err := r.output("git", "-c", "core.autocrlf=false", "-c", "tar.umask=022", "archive", "--format=tar", r.Commit)
	if err != nil {
		return nil, err
	}
	for files := tar.NewReader(bytes.NewReader(out)); ; {
		h, err := files.Next()
		if errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		if h.Typeflag != tar.TypeReg && h.Typeflag != tar.TypeSymlink {
			continue
		}
		data, err := io.ReadAll(files)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry{"src/" + h.Name, h.Linkname, data, h.Mode&0o100 != 0})
		if h.Name == "LICENSE" {
			entries = append(entries, entry{name: h.Name, data: data})
		}
	}
}

// licences returns those of Go and of each module that is linked into command.
func (r *Release) licences(command []byte) ([]entry, error) {
	info, err := buildinfo.Read(bytes.NewReader(command))
	if err != nil {
		return nil, err
	}
	list := []string{"list", "-m", "-f={{.Path}}@{{.Version}} {{.Dir}}"}
	for _, m := range info.Deps {
		list = append(list, m.Path)
	}
	modules, err := r.lines("go", list...)
	if err != nil {
		return nil, err
	}
	goRoot, err := r.lines("go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	own, err := os.ReadFile(filepath.Join(goRoot[0], "LICENSE"))
	if err != nil {
		return nil, err
	}
	entries := []entry{{name: "licenses/go/LICENSE", data: own}}
	for _, m := range modules {
		name, dir, _ := strings.Cut(m, " ")
		found, err := licencesIn(os.DirFS(dir), "licenses/"+name)
		if err != nil {
			return nil, fmt.Errorf("reading the licence of %s: %w", name, err)
		}
		entries = append(entries, found...)
	}
	return entries, nil
}

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-_].*|\.txt|\.md)?$`)

// licencesIn returns a module's licences and notices, with those of code that it has taken in.
func licencesIn(module fs.FS, under string) (entries []entry, _ error) {
	err := fs.WalkDir(module, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || !licenceName.MatchString(d.Name()) || path.Ext(name) == ".go" {
			return err
		}
		data, err := fs.ReadFile(module, name)
		entries = append(entries, entry{name: path.Join(under, name), data: data})
		return err
	})
	if err == nil && len(entries) == 0 {
		err = errors.New("it has none")
	}
	return entries, err
}
