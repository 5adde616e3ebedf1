package lift_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa/internal/project"
)

var modes = flag.Bool("modes", false, "also build with PIE, -trimpath, -race and no optimisation, each of which compiles every dependency again")

func run(t *testing.T, binary string, args ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env = append(os.Environ(), "ONLY_HERE=here")
	out, err := cmd.CombinedOutput()
	if err != nil || strings.Contains(string(out), "FAIL") {
		t.Fatalf("%v\n%s", err, out)
	}
	return strings.Split(string(out), "\n")
}

func runCases(t *testing.T, binary string) []string {
	t.Helper()
	return run(t, binary, "-size=7", "-mode=fast", "input")
}

// checkRefusals compares the refusals that a program printed with the marks in its source.
func checkRefusals(t *testing.T, dir string, output []string) {
	t.Helper()
	var want []string
	files, _ := filepath.Glob(dir + "/*.go")
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(text), "\n") {
			if _, name, ok := strings.Cut(line, "// refused "); ok {
				want = append(want, fmt.Sprintf("refused %s:%d %s", filepath.Base(file), i+1, strings.TrimSpace(name)))
			}
		}
	}
	got := slices.DeleteFunc(slices.Clone(output), func(line string) bool { return !strings.HasPrefix(line, "refused ") })
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestCases(t *testing.T) {
	all := map[string]string{"default": ""}
	if *modes {
		all["pie"], all["race"], all["unoptimised"] = "-buildmode=pie -trimpath -ldflags=-s", "-race", "'-gcflags=-N -l'"
	}
	for name, flags := range all {
		t.Run(name, func(t *testing.T) {
			t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" "+flags)
			binary := filepath.Join(t.TempDir(), "cases.exe")
			if err := project.Build("./testdata/cases", binary); err != nil {
				t.Fatal(err)
			}
			output := runCases(t, binary)
			checkRefusals(t, "testdata/cases", output)
			if again := runCases(t, binary); !slices.Equal(again, output) || !strings.Contains(fmt.Sprint(output), "hash ") {
				t.Errorf("hashes differ between runs:\n%q\n%q", output, again)
			}
		})
	}
}

// The answers that the cases expect are those of a program that is not lifted.
func TestCasesUnlifted(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "cases.exe")
	run(t, "go", "build", "-ldflags=-w", "-o", binary, "./testdata/cases")
	runCases(t, binary)
}

func TestTests(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "suite.exe")
	if err := project.BuildTest("testdata/suite", binary, *modes); err != nil {
		t.Fatal(err)
	}
	checkRefusals(t, "testdata/suite", run(t, binary))
}

func TestEditsAreSeen(t *testing.T) {
	dir := t.TempDir()
	if err := project.Init(dir); err != nil {
		t.Fatal(err)
	}
	binary := filepath.Join(dir, "app.exe")
	build := func(value string) error {
		const source = "package main\nimport _ \"github.com/brasa-engine/brasa\"\nvar n int = %s\nfunc main() { println(n) }"
		if err := os.WriteFile(filepath.Join(dir, "main.go"), fmt.Appendf(nil, source, value), 0o666); err != nil {
			t.Fatal(err)
		}
		return project.Build(dir, binary)
	}
	for _, value := range []string{"1", "1", "2"} {
		if err := build(value); err != nil {
			t.Fatal(err)
		}
		if got := run(t, binary)[0]; got != value {
			t.Errorf("the program printed %s, want %s", got, value)
		}
	}
	if _, reported := errors.AsType[*project.ExitError](build("undefined")); !reported {
		t.Error("a type error was not left to the compiler")
	}
}
