package node

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// programFile returns the path of a file of a program.
func (n *Node) programFile(f rpc.File) (string, error) {
	return filepath.Join(n.programDir(f.Program), f.Name), errors.Join(checkName(f.Program), checkName(f.Name))
}

// serveAdopt takes a copy of a draining node's shuffle file. Its readers check it, as they would the original.
func (n *Node) serveAdopt(s *rpc.Stream, a rpc.Adoption) error {
	path, err := n.programFile(rpc.File{Program: a.Program, Name: a.File.Name})
	if err != nil {
		return err
	}
	from, err := n.client.Open(s.Context(), a.From, rpc.RouteCopy, a.File)
	if err != nil {
		return err
	}
	defer from.Close()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path)
		return err
	}
	return s.Put(path)
}

func (n *Node) serveCopy(s *rpc.Stream, f rpc.File) error {
	n.served.Add(1)
	n.fetches.Add(1)
	defer n.fetches.Add(-1)
	path, err := n.programFile(f)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := s.ReadFrom(file); err != nil {
		return err
	}
	return s.Send()
}
