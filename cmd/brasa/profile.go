package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/google/pprof/profile"

	"github.com/brasa-engine/brasa/internal/project"
	"github.com/brasa-engine/brasa/internal/scratch"
)

// profileVariable names the directory in which a driver leaves its own and its executors' profiles.
const profileVariable = "BRASA_PROFILE_DIR"

// runProfiled is run as a child process, whose profiles it then merges into the file at path.
func runProfiled(path string, slurm bool, pkg string, args []string) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("--profile: %w", err)
	}
	tmp := scratch.Open("")
	defer tmp.Close()
	dir, err := tmp.NewPath()
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// The other flags have become settings in the environment.
	cmd := exec.Command(self, append([]string{"run", fmt.Sprint("--slurm=", slurm), "--", pkg}, args...)...)
	cmd.Env = append(os.Environ(), profileVariable+"="+dir)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	stop := onSignal(func(sig syscall.Signal) {
		if sig != syscall.SIGINT { // the terminal sends that to the child too
			_ = cmd.Process.Signal(sig)
		}
	})
	err = cmd.Wait()
	stop()
	merged := mergeProfiles(dir, path)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if merged != nil {
			fmt.Fprintln(os.Stderr, "brasa:", merged)
		}
		return &project.ExitError{Status: max(exit.ExitCode(), 1)}
	}
	return errors.Join(err, merged)
}

func mergeProfiles(dir, path string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var parts []*profile.Profile
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		if part, err := profile.ParseData(data); err == nil {
			parts = append(parts, part)
		} else {
			fmt.Fprintf(os.Stderr, "brasa: leaving out the profile of %s: %v\n", entry.Name(), err)
		}
	}
	if len(parts) == 0 {
		return errors.New("no profile was taken: the program must open an engine and close it")
	}
	merged, err := profile.Merge(parts)
	if err != nil {
		return err
	}
	merged.RemoveLabel("brasa.task") // each task has its own
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err := errors.Join(merged.Compact().Write(file), file.Close()); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "brasa: merged %s; try: go tool pprof -top %s\n", counted(len(parts), "profile"), path)
	return nil
}
