package rpc

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"time"
)

// A node that is to run a binary first states its timeout. The binary then
// reaches it in up to three steps, each but the last answered by whether the
// node needs the next: the caller's process, the Digest, the bytes.

// RunningBinary is, on Linux, this process's executable, even if its file has
// since been replaced.
const RunningBinary = "/proc/self/exe"

// processID tells a node that its driver is in the same process.
var processID = sync.OnceValue(rand.Text)

// A Digest identifies a binary.
type Digest struct {
	SHA256 string // in hexadecimal
	Size   int64
}

// digests holds the last digest of each path.
var digests struct {
	sync.Mutex
	byPath map[string]knownDigest
}

type knownDigest struct {
	Digest
	info fs.FileInfo
}

func digest(file *os.File) (Digest, error) {
	info, err := file.Stat()
	if err != nil {
		return Digest{}, err
	}
	digests.Lock()
	defer digests.Unlock()
	d, ok := digests.byPath[file.Name()]
	if ok && os.SameFile(info, d.info) && info.Size() == d.Size && info.ModTime().Equal(d.info.ModTime()) {
		return d.Digest, nil
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, info.Size())); err != nil {
		return Digest{}, err
	}
	if digests.byPath == nil {
		digests.byPath = map[string]knownDigest{}
	}
	d = knownDigest{Digest{hex.EncodeToString(hash.Sum(nil)), info.Size()}, info}
	digests.byPath[file.Name()] = d
	return d.Digest, nil
}

// sendBinary gives the node the executable at path, and reads the node's next message into reply.
func (c *Client) sendBinary(s *Stream, path string, reply any) error {
	var timeout time.Duration
	if err := s.Get(&timeout); err != nil {
		return err
	}
	s.SetTimeout(timeout)
	c.SetTimeout(timeout)
	var process string
	if self, _ := os.Executable(); runtime.GOOS == "linux" && (path == self || path == RunningBinary) {
		path, process = RunningBinary, processID()
	}
	need, err := offer(s, process)
	if need {
		err = sendFile(s, path)
	}
	if err != nil {
		return err
	}
	return s.Get(reply)
}

func sendFile(s *Stream, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	d, err := digest(file)
	if err != nil {
		return err
	}
	if need, err := offer(s, d); !need {
		return err
	}
	n, err := s.ReadFrom(io.LimitReader(file, d.Size))
	if s.Send() != nil || n == d.Size {
		return nil // if the call has failed, reading tells why
	}
	if err == nil {
		err = fmt.Errorf("%s changed while it was being sent", path)
	}
	return err
}

func offer(s *Stream, v any) (need bool, _ error) {
	_ = s.Put(v)
	err := s.Get(&need)
	return need, err
}

// ReceiveBinary is a node's side of the exchange. It returns [RunningBinary] if
// the caller is this process, and otherwise what find returns. If find lacks
// the binary it calls download, which fails unless the bytes match the digest.
func ReceiveBinary(s *Stream, find func(d Digest, download func(io.Writer) error) (string, error)) (path string, _ error) {
	_ = s.Put(s.Timeout())
	var process string
	if err := s.Get(&process); err != nil {
		return "", err
	}
	if process == processID() {
		return RunningBinary, s.Put(false)
	}
	_ = s.Put(true)
	var d Digest
	if err := s.Get(&d); err != nil {
		return "", err
	}
	needed := false
	path, err := find(d, func(w io.Writer) error {
		needed = true
		_ = s.Put(true)
		hash := sha256.New()
		if _, err := io.CopyN(io.MultiWriter(w, hash), s, d.Size); err != nil {
			return fmt.Errorf("receiving the binary: %w", unexpected(err))
		}
		if hex.EncodeToString(hash.Sum(nil)) != d.SHA256 {
			return fmt.Errorf("%w: the binary does not match its SHA-256", ErrRefused)
		}
		return nil
	})
	if err == nil && !needed {
		err = s.Put(false)
	}
	return path, err
}
