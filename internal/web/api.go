package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/brasa-engine/brasa/internal/history"
)

// History is where a Server finds programs.
type History interface {
	Programs(context.Context) []history.Program
	// Run returns nil for a program that it lacks.
	Run(context.Context, history.Query) *history.Run
}

// ErrNotFound makes a handler of [JSON] answer with status 404.
var ErrNotFound = errors.New("not found")

// JSON returns a handler that sends what get returns.
func JSON[T any](get func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := get(r)
		var text []byte
		if err == nil {
			text, err = json.Marshal(value)
		}
		send(w, text, err)
	}
}

func send(w http.ResponseWriter, text []byte, err error) {
	switch {
	case errors.Is(err, ErrNotFound):
		http.Error(w, err.Error(), http.StatusNotFound)
	case errors.Is(err, strconv.ErrSyntax), errors.Is(err, strconv.ErrRange):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(append(text, '\n'))
	}
}

// Programs is the answer at /api/programs.
type Programs struct {
	// Cluster is false on a program's own page.
	Cluster  bool              `json:"cluster"`
	Programs []history.Program `json:"programs"` // the newest first
}

func programs(r *http.Request, c Config) (Programs, error) {
	list := append([]history.Program{}, c.History.Programs(r.Context())...)
	slices.SortFunc(list, func(a, b history.Program) int { return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(a.ID, b.ID)) })
	return Programs{len(c.More) > 0, list}, nil
}

func serveRun(h History) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		text, err := encodeRun(r, h)
		send(w, text, err)
	}
}

func encodeRun(r *http.Request, h History) ([]byte, error) {
	since, sinceErr := strconv.ParseUint(cmp.Or(r.FormValue("since"), "0"), 10, 63)
	job, jobErr := strconv.ParseUint(cmp.Or(r.FormValue("job"), "0"), 10, 31)
	if err := cmp.Or(sinceErr, jobErr); err != nil {
		return nil, fmt.Errorf("since and job are whole numbers: %w", err)
	}
	run := h.Run(r.Context(), history.Query{ID: r.PathValue("id"), Since: int64(since), Job: int(job)})
	if run == nil {
		return nil, fmt.Errorf("program %w: it may be too old to be kept", ErrNotFound)
	}
	ended, running := run.Batches, run.Running
	run.Batches, run.Running = nil, nil
	text, err := json.Marshal(struct {
		*history.Run
		Columns []string `json:"task_columns"`
	}{run, history.Columns[:]})
	if err != nil {
		return nil, err
	}
	// The rows are added by hand, since the encoder would scan megabytes of them again.
	text = history.Rows(append(text[:len(text)-1], `,"tasks":`...), ended)
	text = history.Rows(append(text, `,"running":`...), running)
	return append(text, '}'), nil
}
