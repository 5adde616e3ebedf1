package store

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/brasa-engine/brasa/internal/store/proto"
)

// Format is the version of all that a store's directory holds: its identity file, and the rows
// and the journal in Pebble.
const Format = 1

const identityFile = "identity.json"

// An identity is what a store remembers of itself and its cluster, outside Raft.
type identity struct {
	Format  int
	Cluster string // empty until the node has joined
	proto.Contact
	Founder bool `json:",omitempty"`
	// Removed says that the directory has let the node go, so that it holds nothing of value.
	Removed bool `json:",omitempty"`
	// Collections says that the cluster has had some.
	Collections bool `json:",omitempty"`
	Peers       []proto.Contact
}

// A Home is a store's directory, locked.
type Home struct {
	fs       vfs.FS
	path     string
	lock     io.Closer
	identity identity
}

// A Claim describes the node that looks for its store's directory.
type Claim struct {
	FS      vfs.FS // by default the system's
	Dir     string // the node's
	Address string
	Joins   bool
	// Cluster is the ID of the cluster that the node joins, if it could be asked.
	Cluster string
	// Casual says that nobody chose Dir, so that nodes of any cluster may have used it.
	Casual bool
}

// A fit is how likely a directory is to be the one that a node should have.
type fit int

const (
	fitsNot    fit = iota // it has data of another cluster
	fitsMember            // a node that joins none could go on as the member that it was
	fitsEmpty             // it is of another cluster, which had no collections
	fitsCluster
	fitsRole
	fitsAddress
)

func (c Claim) fit(id identity) fit {
	foreign := c.Cluster != "" && id.Cluster != "" && id.Cluster != c.Cluster
	switch {
	case foreign && (id.Collections || c.Casual):
		return fitsNot
	case foreign:
		return fitsEmpty
	case id.Address == c.Address:
		return fitsAddress
	case id.Founder != c.Joins:
		return fitsRole
	case c.Cluster != "" || id.Cluster == "":
		return fitsCluster
	}
	return fitsMember
}

// ClaimHome locks the directory that the node had before, or else a new one. Nodes may share
// Dir, so there may be several: store, store-2 and so on.
func ClaimHome(c Claim) (*Home, error) {
	if c.FS == nil {
		c.FS = vfs.Default
	}
	if err := c.FS.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, err
	}
	names, err := c.FS.List(c.Dir)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	// A directory is read before it is locked, so that nodes that start together do not take
	// each other's for a moment.
	var homes []*Home
	for _, name := range names {
		if number, ok := strings.CutPrefix(name, "store"); ok && strings.Trim(number, "-0123456789") == "" {
			homes = append(homes, &Home{fs: c.FS, path: c.FS.PathJoin(c.Dir, name)})
			if err := homes[len(homes)-1].read(); err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(homes, func(a, b *Home) int { return int(c.fit(b.identity) - c.fit(a.identity)) })
	for _, h := range homes {
		fit := c.fit(h.identity)
		if fit < fitsEmpty && c.Casual || h.tryLock() != nil {
			continue
		}
		if fit == fitsNot {
			_ = h.Release()
			return nil, fmt.Errorf("%s holds data of another cluster than the one to join: join a member of that one, "+
				"or give another --dir", h.path)
		}
		return h, h.prepare(fit == fitsEmpty)
	}
	for n := 1; ; n++ {
		name := strings.TrimSuffix("store-"+strconv.Itoa(n), "-1")
		if slices.Contains(names, name) {
			continue
		}
		h := &Home{fs: c.FS, path: c.FS.PathJoin(c.Dir, name)}
		_ = syncDir(c.FS, c.FS.PathDir(c.Dir)) // it may be one that the user cannot read
		if err := errors.Join(c.FS.MkdirAll(h.path, 0o700), syncDir(c.FS, c.Dir)); err != nil {
			return nil, err
		}
		if err := h.tryLock(); err == nil {
			return h, h.prepare(false)
		} else if n > len(names)+100 { // not just nodes that start together
			return nil, err
		}
	}
}

func (h *Home) tryLock() (err error) {
	h.lock, err = h.fs.Lock(h.fs.PathJoin(h.path, "lock"))
	return err
}

// Release unlocks a directory that no store has.
func (h *Home) Release() error { return h.lock.Close() }

// Path is where the directory is.
func (h *Home) Path() string { return h.path }

// Last returns the addresses that the node had when it last ran.
func (h *Home) Last() proto.Contact { return h.identity.Contact }

// New reports whether the node has never heard of a cluster.
func (h *Home) New() bool { return h.identity.Cluster == "" && len(h.identity.Peers) == 0 }

func (h *Home) read() error {
	path := h.fs.PathJoin(h.path, identityFile)
	file, err := h.fs.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if err := json.NewDecoder(file).Decode(&h.identity); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	if h.identity.Format != Format {
		return fmt.Errorf("the store in %s has format %d, and this release of Brasa reads format %d", h.path, h.identity.Format, Format)
	}
	return nil
}

// prepare reads the identity under the lock, and makes one for a new or removed node.
func (h *Home) prepare(anew bool) (err error) {
	defer func() {
		if err != nil {
			_ = h.Release()
		}
	}()
	if err := h.read(); err != nil {
		return err
	}
	if anew {
		h.identity.Removed, h.identity.Peers = true, nil
	}
	if h.identity.UID != "" && !h.identity.Removed {
		return nil
	}
	data := h.fs.PathJoin(h.path, "data")
	if _, err := h.fs.Stat(data); err == nil && !h.identity.Removed {
		return fmt.Errorf("%s has data but no %s: restore that file, or remove the directory to start empty", h.path, identityFile)
	}
	if err := h.fs.RemoveAll(data); err != nil {
		return err
	}
	h.identity = identity{Format: Format, Contact: proto.Contact{UID: strings.ToLower(rand.Text())}, Peers: h.identity.Peers}
	return h.save()
}

// save replaces the identity file, durably.
func (h *Home) save() error {
	path := h.fs.PathJoin(h.path, identityFile)
	text, err := json.MarshalIndent(h.identity, "", "  ")
	if err != nil {
		return err
	}
	file, err := h.fs.Create(path+".new", vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := h.fs.Rename(path+".new", path); err != nil {
		return err
	}
	return syncDir(h.fs, h.path)
}

func syncDir(fs vfs.FS, path string) error {
	dir, err := fs.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
