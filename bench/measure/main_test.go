//go:build linux

package main

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestNothingIsLeftRunning(t *testing.T) {
	for _, c := range []struct{ name, then, wantErr string }{
		{"success", "exit 0", ""},
		{"failure", "exit 3", "exit status 3"},
		{"limit", "wait", "time limit"},
	} {
		t.Run(c.name, func(t *testing.T) {
			pidFile := filepath.Join(t.TempDir(), "pid")
			_, err := measure([]string{"sh", "-c", `sleep 60 & printf $! >"$0"; ` + c.then, pidFile}, 2*time.Second)
			if (err == nil) != (c.wantErr == "") || err != nil && !strings.Contains(err.Error(), c.wantErr) {
				t.Errorf("got error %v, want %q", err, c.wantErr)
			}
			text, _ := os.ReadFile(pidFile)
			pid, err := strconv.Atoi(string(text))
			if err != nil {
				t.Fatal(err)
			}
			if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
				t.Errorf("the command's child %d outlived it", pid)
			}
		})
	}
}
