package output

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/brasa-engine/brasa/internal/object"
)

const manifestFormat = "brasa-output-1"

// A manifest is the _SUCCESS of an output prefix. It says which parts count.
type manifest struct {
	Format string           `json:"format"`
	Job    string           `json:"job"`
	Files  map[string]int64 `json:"files"` // the size of each, by its name within the prefix

	version string // of the object; empty if there is none
}

// readManifest leaves Job empty if there is no _SUCCESS, or if it is another program's.
func readManifest(ctx context.Context, store object.Store, root string) (manifest, error) {
	data, version, err := store.Get(ctx, root+successName)
	if errors.Is(err, fs.ErrNotExist) {
		return manifest{}, nil
	}
	if err != nil {
		return manifest{}, fmt.Errorf("%s: %w", root+successName, err)
	}
	var m manifest
	if json.Unmarshal(data, &m) != nil || m.Format != manifestFormat {
		m = manifest{}
	}
	m.version = version
	return m, nil
}

// A job's id is in the names of its parts. It begins with a mark of the prefix that the job
// wrote to, so a part tells which manifest decides on it, and a copy elsewhere is an ordinary file.
func newJobID(root string) string { return fmt.Sprintf("%s%012x", markOf(root), rand.Uint64()>>16) }

func markOf(root string) string {
	_, key := object.Split(root)
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%x", sum[:4])
}

// homeOf returns the prefix and the job of a part that is where its job put it.
func homeOf(path string) (root, job string) {
	if root, job = namedHomeOf(path); root != "" {
		return root, job
	}
	dir, name := splitLast(path)
	m := partPattern().FindStringSubmatch(name)
	if m == nil || m[1] == "" {
		return "", ""
	}
	for !strings.HasPrefix(m[1], markOf(dir)) {
		if dir, name = splitLast(strings.TrimSuffix(dir, "/")); !isKeyValue(name) {
			return "", ""
		}
	}
	return dir, m[1]
}

func splitLast(path string) (dir, name string) {
	i := strings.LastIndex(path, "/") + 1
	return path[:i], path[i:]
}

// Published lists the objects under prefix, less the parts that no manifest names. Of each output
// it gives all the wanted parts of one job, even while another replaces them.
func Published(ctx context.Context, store object.Store, prefix string, wanted func(path string) bool) ([]object.Info, error) {
	for last := ""; ; {
		objects, err := store.List(ctx, prefix)
		if err != nil {
			return nil, err
		}
		manifests, err := manifestsOf(ctx, store, objects, wanted)
		if err != nil {
			return nil, err
		}
		lacking := map[string]int64{}
		for root, m := range manifests {
			for name, size := range m.Files {
				if path := root + name; strings.HasPrefix(m.Job, markOf(root)) && strings.HasPrefix(path, prefix) && wanted(path) {
					lacking[path] = size
				}
			}
		}
		objects = slices.DeleteFunc(objects, func(o object.Info) bool {
			if size, named := lacking[o.Path]; named && size == o.Size {
				delete(lacking, o.Path)
				return false
			}
			root, _ := homeOf(o.Path)
			return root != ""
		})
		if len(lacking) == 0 {
			return objects, nil
		}
		// A manifest that is newer than the listing names parts that the next listing has.
		if _, again := lacking[last]; again {
			return nil, fmt.Errorf("%s was written with this output, and has since been removed or changed", last)
		}
		last = slices.Min(slices.Collect(maps.Keys(lacking)))
	}
}

// manifestsOf reads the manifests that decide on what is wanted of a listing.
func manifestsOf(ctx context.Context, store object.Store, objects []object.Info, wanted func(string) bool) (map[string]manifest, error) {
	manifests := map[string]manifest{}
	for _, o := range objects {
		if root, _ := homeOf(o.Path); root != "" && wanted(o.Path) {
			manifests[root] = manifest{}
		} else if dir, name := splitLast(o.Path); name == successName && o.Size > 0 && wanted(dir+"part") {
			manifests[dir] = manifest{}
		}
	}
	var mu sync.Mutex
	return manifests, object.Each(ctx, slices.Collect(maps.Keys(manifests)), func(root string) error {
		m, err := readManifest(ctx, store, root)
		mu.Lock()
		defer mu.Unlock()
		manifests[root] = m
		return err
	})
}
