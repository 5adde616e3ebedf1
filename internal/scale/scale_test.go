package scale

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brasa-engine/brasa/internal/rpc"
)

// fake returns a scaler of a Deployment whose replicas are in pods.
func fake(t *testing.T, c Config, pods *atomic.Int64) *Scaler {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/apis/apps/v1/namespaces/data/deployments/compute/scale" || r.Header.Get("Authorization") != "Bearer secret" {
			http.Error(w, `{"message": "it is not yours"}`, http.StatusForbidden)
			return
		}
		var patch struct{ Spec struct{ Replicas int64 } }
		if r.Method == http.MethodPatch && json.NewDecoder(r.Body).Decode(&patch) == nil {
			pods.Store(patch.Spec.Replicas)
		}
		fmt.Fprintf(w, `{"spec": {"replicas": %d}}`, pods.Load())
	}))
	t.Cleanup(server.Close)
	host, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	t.Setenv("KUBERNETES_SERVICE_HOST", host)
	t.Setenv("KUBERNETES_SERVICE_PORT", port)
	dir := t.TempDir()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for name, text := range map[string]string{"namespace": "data", "token": "secret\n", "ca.crt": string(authority)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s, err := newScaler(c, dir, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestPodsFollowTheDemand(t *testing.T) {
	var pods atomic.Int64
	pods.Store(3)
	s := fake(t, Config{Deployment: "compute", Max: 5, Slots: 4, Idle: 10 * time.Second}, &pods)
	now := time.Now()
	term := s.newTerm(now)
	for _, phase := range []struct {
		what    string
		demand  rpc.Demand // none is sent without a Program
		seconds float64
		want    int64
	}{
		{"a new scaler has not seen the pods idle", rpc.Demand{}, 9, 3},
		{"idle", rpc.Demand{}, 2, 0},
		{"the first pod comes at once", rpc.Demand{Program: "a", Tasks: 9}, 0.5, 1},
		{"a backlog that lasts", rpc.Demand{Program: "a", Tasks: 9}, 1, 3},
		{"a second program adds its own", rpc.Demand{Program: "b", Tasks: 1000}, 2, 5},
		{"a lull", rpc.Demand{Program: "b", Holds: true}, 9, 5},
		{"a shuffle keeps a pod", rpc.Demand{Program: "b", Holds: true}, 60, 1},
		{"the program has gone", rpc.Demand{}, 15, 0},
	} {
		for range int(phase.seconds * 2) {
			if now = now.Add(rpc.DemandInterval); phase.demand.Program != "" {
				s.note(phase.demand, now)
			}
			if err := s.step(t.Context(), term, now, s.wanted(now, 0)); err != nil {
				t.Fatal(err)
			}
		}
		if pods.Load() != phase.want {
			t.Fatalf("%s: %d pods, want %d", phase.what, pods.Load(), phase.want)
		}
	}
}

func TestARefusalSaysWhy(t *testing.T) {
	s := fake(t, Config{Deployment: "other", Max: 1, Slots: 1}, new(atomic.Int64))
	if _, err := s.api.replicas(t.Context()); err == nil || !strings.Contains(err.Error(), "403 Forbidden: it is not yours") {
		t.Errorf("got %v", err)
	}
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	if _, err := New(s.config, s.log); err == nil || !strings.Contains(err.Error(), "KUBERNETES_SERVICE_HOST") {
		t.Errorf("outside a pod: %v", err)
	}
}
