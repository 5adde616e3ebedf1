package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestRelease(t *testing.T) {
	for in, want := range map[string]string{
		"go1.27.3":                  "go1.27.3",
		"go1.28rc1":                 "go1.28rc1",
		"go1.20":                    "go1.20",
		"go1.27.3 X:simd":           "go1.27.3",
		"go1.27.3-X:simd":           "go1.27.3",
		"go1.28-devel_0123abc Mon":  "",
		"devel go1.28-0123abc Mon ": "",
	} {
		if got := release(in); got != want {
			t.Errorf("release(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestTags(t *testing.T) {
	for flags, want := range map[string]string{
		"":                             "",
		"-x -tags=a,b":                 "a b",
		"--tags=a -race -tags=b":       "b",
		"'-tags=a b' -ldflags=-tags=c": "a b",
	} {
		if got := strings.Join(toolchain{Flags: flags}.tags(), " "); got != want {
			t.Errorf("the tags of %q are %q, want %q", flags, got, want)
		}
	}
}

func TestModulePath(t *testing.T) {
	for in, want := range map[string]string{
		"sort":    "example.com/sort",
		"my app!": "example.com/my-app",
		"データ":     "example.com/app",
		"con":     "example.com/app",
		"v1":      "example.com/app",
	} {
		if got := modulePath(in); got != want {
			t.Errorf("modulePath(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestLostSourceNamesTheOverride(t *testing.T) {
	for file, want := range map[string]string{
		filepath.Join(t.TempDir(), "internal", "project", "library.go"): "is gone",
		libraryPath + "/internal/project/library.go":                    "-trimpath",
	} {
		_, err := builtFrom(file)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "BRASA_HOME") {
			t.Errorf("builtFrom(%q) = %v, want %q and BRASA_HOME", file, err, want)
		}
	}
}

func TestTrimKeepsRecentEntries(t *testing.T) {
	root, now := t.TempDir(), time.Now()
	for name, used := range map[string]time.Time{"old": now.Add(-2 * cacheLife), "recent": now} {
		entry := filepath.Join(root, name)
		if err := createAll(entry, []file{{"binary", nil}}); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(entry, used, used); err != nil {
			t.Fatal(err)
		}
	}
	trim(root, now.Add(-cacheLife))
	if left, _ := os.ReadDir(root); len(left) != 1 || left[0].Name() != "recent" {
		t.Errorf("left %v, want only recent", left)
	}
}
