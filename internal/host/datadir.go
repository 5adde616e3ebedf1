package host

import (
	"os"
	"path/filepath"
)

// DataDir returns the user's directory for what Brasa must keep. Unlike a cache, nothing cleans it.
func DataDir() (string, error) {
	if data := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(data) {
		return filepath.Join(data, "brasa"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share", "brasa"), err
}
