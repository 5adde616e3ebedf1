package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// Files that a job names itself cannot be told for output by their names. On disk _SUCCESS
// lists them. In a bucket they lie under a prefix that holds the job's id, since an object that
// took the place of another at once would spoil the earlier output before the commit.
const (
	// namedMark starts such a name in a receipt.
	namedMark = "/"
	// listHeader starts the list, in which a NUL precedes each name.
	listHeader = "brasa-files-1"
	// namedPrefix and a job's id are the name of the prefix.
	namedPrefix = "files-"
)

// CreateNamed is [Attempt.Create] for a file with a name of the caller's: a relative path with
// slashes, which stays inside the output.
func (a *Attempt) CreateNamed(name string) (io.WriteCloser, error) {
	err := checkOwnName(name)
	if a.ended {
		err = fs.ErrClosed
	}
	switch {
	case err != nil:
		return nil, a.staging.wrap(err)
	case a.staging.Job != "":
		return a.files.create(namedPrefix + a.staging.Job + "/" + name)
	}
	return a.files.create(namedMark + name)
}

func checkOwnName(name string) error {
	elements := strings.Split(name, "/")
	switch {
	case !fs.ValidPath(name) || name == "." || !filepath.IsLocal(name) || strings.ContainsAny(name, "\\\x00") || !utf8.ValidString(name):
		return fmt.Errorf("%.200q cannot be the name of a file inside the directory: "+
			"it must be a relative path in UTF-8, with no backslash and no empty, . or .. element", name)
	case strings.EqualFold(elements[0], successName):
		return fmt.Errorf("%s cannot be the name of a file: it marks the output as complete", successName)
	case slices.ContainsFunc(elements, func(element string) bool { return len(element) > 255 }):
		return fmt.Errorf("%.200q has an element of over 255 bytes", name)
	}
	return nil
}

func errTwice(name string) error { return fmt.Errorf("two files are named %q", name) }

// listOf returns the contents of _SUCCESS.
func listOf(files []winner) string {
	var list strings.Builder
	for _, f := range files {
		if f.named {
			list.WriteString("\x00" + f.name)
		}
	}
	if list.Len() == 0 {
		return ""
	}
	return listHeader + list.String()
}

// listedIn returns the files that dir's _SUCCESS lists, and their directories with a final slash.
func listedIn(dir string) (map[string]bool, error) {
	marker := filepath.Join(dir, successName)
	if info, err := os.Lstat(marker); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil, nil // the census will see what is there
	}
	list, err := os.ReadFile(marker)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	listed := map[string]bool{}
	if names, ours := strings.CutPrefix(string(list), listHeader+"\x00"); ours {
		for name := range strings.SplitSeq(names, "\x00") {
			for listed[name] = true; strings.Contains(name, "/") && name != "/"; listed[name+"/"] = true {
				name = path.Dir(name)
			}
		}
	}
	return listed, err
}

// namedHomeOf is [homeOf] for a file that its job named.
func namedHomeOf(key string) (root, job string) {
	for at := 0; ; {
		i := strings.Index(key[at:], "/"+namedPrefix)
		if i < 0 {
			return "", ""
		}
		root, at = key[:at+i+1], at+i+1+len(namedPrefix)
		if job, _, below := strings.Cut(key[at:], "/"); below && len(job) == 20 && strings.HasPrefix(job, markOf(root)) {
			return root, job
		}
	}
}
