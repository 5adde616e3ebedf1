package rpc

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// The environment variables that give the token, or the path of a file with it.
const (
	TokenVariable     = "BRASA_TOKEN"
	TokenFileVariable = "BRASA_TOKEN_FILE"
)

const tokenAdvice = "set " + TokenVariable + " to the cluster's token, which is in the file that the first node named when it started"

// NewToken returns a random token of at least 128 bits.
func NewToken() string { return "brasa-" + strings.ToLower(rand.Text()) }

// EnvToken returns the token that the environment gives, or "".
func EnvToken() (string, error) {
	if token := strings.TrimSpace(os.Getenv(TokenVariable)); token != "" {
		return token, nil
	}
	path := os.Getenv(TokenFileVariable)
	if path == "" {
		return "", nil
	}
	token, err := readToken(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", TokenFileVariable, err)
	}
	return token, nil
}

// ErrNoToken is the error of [FindToken] when there is none.
var ErrNoToken = errors.New("no token")

// FindToken returns the token for the node at address: the environment's, or
// else the one that a node of this user has published for that address.
func FindToken(address string) (string, error) {
	if token, err := EnvToken(); token != "" || err != nil {
		return token, err
	}
	if err := CheckAddress(address); err != nil {
		return "", err
	}
	if path, err := tokenPath(address); err == nil {
		if token, err := ReadToken(path); !errors.Is(err, fs.ErrNotExist) {
			return token, err
		}
	}
	return "", fmt.Errorf("%w for %s: if a node is running there, %s", ErrNoToken, address, tokenAdvice)
}

// ReadToken reads a file that [WriteSecret] wrote, and refuses one that others can read.
func ReadToken(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
		return "", fmt.Errorf("the token in %s is open to other users: run chmod 600 on it", path)
	}
	return readToken(path)
}

func readToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	token := strings.TrimSpace(string(data))
	if err == nil && token == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	return token, err
}

// WriteSecret replaces the file at path, in one step, with one of mode 0600.
func WriteSecret(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".secret-")
	if err != nil {
		return err
	}
	_, err = file.WriteString(text + "\n")
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// tokenPath returns the file in which [FindToken] looks for the token of address.
func tokenPath(address string) (string, error) {
	dir, err := tokenDir()
	if host, port, _ := net.SplitHostPort(address); host == "localhost" || host == "" {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	// A colon cannot be part of a file's name everywhere.
	return filepath.Join(dir, url.QueryEscape(strings.ReplaceAll(address, ":", "~"))), err
}

func tokenDir() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "brasa", "tokens"), err
}

// PublishToken lets [FindToken] find token for address, until withdraw. The file
// is locked meanwhile, which tells it from one that a killed node has left.
func PublishToken(address, token string) (withdraw func(), _ error) {
	LatestAddress() // for its sweep
	path, err := tokenPath(address)
	if err == nil {
		err = WriteSecret(path, token)
	}
	if err != nil {
		return nil, err
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDWR))
	_ = lock.Lock()
	return func() {
		_ = os.Remove(path)
		_ = lock.Close()
	}, nil
}

// LatestAddress returns the address of the last of this user's running nodes to
// publish its token, or "". It removes the old files of nodes that were killed.
func LatestAddress() (address string) {
	dir, err := tokenDir()
	if err != nil {
		return ""
	}
	entries, _ := os.ReadDir(dir)
	var latest time.Time
	for _, entry := range entries {
		name, _ := url.QueryUnescape(entry.Name())
		name = strings.ReplaceAll(name, "~", ":")
		info, err := entry.Info()
		if err != nil || CheckAddress(name) != nil {
			continue
		}
		lock := flock.New(filepath.Join(dir, entry.Name()), flock.SetFlag(os.O_RDONLY))
		switch free, _ := lock.TryRLock(); {
		case !free && info.ModTime().After(latest):
			address, latest = name, info.ModTime()
		case free && time.Since(info.ModTime()) > time.Minute: // a new one is about to be locked
			_ = os.Remove(lock.Path())
		}
		_ = lock.Close()
	}
	return address
}
