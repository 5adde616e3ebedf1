package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"brasa": main})
}

func TestScripts(t *testing.T) {
	// Scripts share this toolchain and its caches, and never use the network.
	out, err := exec.Command("go", "env", "-json", "GOROOT", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	var goEnv map[string]string
	if err := json.Unmarshal(out, &goEnv); err != nil {
		t.Fatal(err)
	}
	checkout, err := filepath.Abs(filepath.Join("..", ".."))
	if err != nil {
		t.Fatal(err)
	}
	// The scripts build the library without importing it. Listing its files makes
	// go test discard a cached result when one of them changes.
	if _, err := os.ReadDir(checkout); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Cmds:                clusterCommands,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Join(goEnv["GOROOT"], "bin")+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("GOCACHE", goEnv["GOCACHE"])
			env.Setenv("GOMODCACHE", goEnv["GOMODCACHE"])
			env.Setenv("GOTOOLCHAIN", "local")
			env.Setenv("GOPROXY", "off")
			env.Setenv("CHECKOUT", checkout)
			// One of these holds the user's cache directory on each system.
			for _, name := range []string{"XDG_CACHE_HOME", "XDG_DATA_HOME", "HOME", "LocalAppData"} {
				env.Setenv(name, filepath.Join(env.WorkDir, ".home"))
			}
			return nil
		},
	})
}
