package main

import (
	"encoding/json"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

var clusterCommands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	// [!] await FILE [PATTERN] waits until FILE exists and matches, or until it is gone.
	"await": func(ts *testscript.TestScript, neg bool, args []string) {
		pattern := regexp.MustCompile(strings.Join(args[1:], ""))
		for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if data, err := os.ReadFile(ts.MkAbs(args[0])); (err == nil && pattern.Match(data)) != neg {
				return
			}
		}
		ts.Fatalf("gave up waiting")
	},
	// setenv NAME FILE sets a variable to the text of a file.
	"setenv": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile(args[1])))
	},
	// loadcluster FILE sets ADDR, TOKEN, and PIDn and ADDRn from 1, from a cluster.json.
	"loadcluster": func(ts *testscript.TestScript, _ bool, args []string) {
		var file clusterFile
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &file))
		ts.Setenv("ADDR", file.Address)
		ts.Setenv("TOKEN", file.Token)
		for i, node := range file.Nodes {
			ts.Setenv("PID"+strconv.Itoa(i+1), strconv.Itoa(node.PID))
			ts.Setenv("ADDR"+strconv.Itoa(i+1), node.Address)
		}
	},
}
