package daemon_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa/internal/history"
	"github.com/brasa-engine/brasa/internal/rpc"
	"github.com/brasa-engine/brasa/internal/store/storetest"
)

func get(t *testing.T, address, path string, headers ...string) (*http.Response, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response, string(body)
}

func TestWebPage(t *testing.T) {
	c := storetest.Start(t, 2)
	gate, err := rpc.NewGate(c.Token)
	if err != nil {
		t.Fatal(err)
	}
	page, key := c.Node(0).UI(), "Bearer "+gate.ViewKey()

	t.Run("guard", func(t *testing.T) {
		for path, want := range map[string]string{
			"/": "<title>Brasa", "/app.js": "morph", "/api/programs": `"programs":[]`, "/api/nodes": c.Node(1).Address(),
			"/api/store": `"ring_points"`, "/metrics": "brasa_store_replicas", "/debug/pprof/goroutine?debug=1": "goroutine profile",
		} {
			for _, test := range []struct {
				status  int
				headers []string
			}{
				{200, []string{"Authorization", key}},
				{200, []string{"Authorization", "Bearer " + c.Token, "Host", "localhost:1", "Origin", "http://localhost:1"}},
				{401, nil},
				{401, []string{"Authorization", "Bearer "}},
				{401, []string{"Authorization", "Bearer " + gate.DataToken()}},
				{403, []string{"Authorization", key, "Host", "example.com"}},
				{403, []string{"Authorization", key, "Origin", "http://127.0.0.1:1"}},
				{403, []string{"Authorization", key, "Sec-Fetch-Site", "same-site"}},
			} {
				if r, body := get(t, page, path, test.headers...); r.StatusCode != test.status || strings.Contains(body, want) != (test.status == 200) {
					t.Errorf("%s with %q: status %d, want %d: %.200s", path, test.headers, r.StatusCode, test.status, body)
				}
			}
		}
		for path, status := range map[string]int{"/api/programs/none": 404, "/api/programs/none?job=-1": 400} {
			if r, body := get(t, page, path, "Authorization", key); r.StatusCode != status {
				t.Errorf("%s: status %d: %s", path, r.StatusCode, body)
			}
		}
		for _, path := range []string{"/healthz", "/readyz"} {
			if _, body := get(t, page, path, "Host", "example.com"); body != "ok\n" {
				t.Errorf("%s: %q", path, body)
			}
		}
	})

	t.Run("only the view key logs in, and it runs nothing", func(t *testing.T) {
		if r, _ := get(t, page, "/?key="+c.Token); r.StatusCode != 401 || len(r.Cookies()) > 0 {
			t.Errorf("the cluster's token in a link gives status %d", r.StatusCode)
		}
		r, _ := get(t, page, "/?key="+gate.ViewKey())
		if cookies := r.Cookies(); len(cookies) != 1 || !cookies[0].HttpOnly || r.Header.Get("Location") != "/" {
			t.Errorf("logging in gives %v", r.Header)
		}
		client, _ := rpc.NewClient(gate.ViewKey())
		defer client.Close()
		if _, err := client.Members(t.Context(), c.Node(0).Address()); err == nil {
			t.Error("the view key works as a token")
		}
	})

	t.Run("a program is seen from another node, also once its own has left", func(t *testing.T) {
		client, _ := rpc.NewClient(c.Token)
		defer client.Close()
		run := history.Run{Program: history.Program{ID: "abc", Name: "report", Rev: 3, State: history.Done}}
		if _, err := rpc.Ask[bool](t.Context(), client, c.Node(1).Address(), rpc.RouteBequeath, run); err != nil {
			t.Fatal(err)
		}
		seen := func() error {
			if _, body := get(t, page, "/api/programs/abc", "Authorization", key); !strings.Contains(body, `"name":"report"`) {
				return fmt.Errorf("got %s", body)
			}
			return nil
		}
		c.Await("the other node's copy", seen)
		if err := c.Node(1).Drain(t.Context()); err != nil {
			t.Fatal(err)
		}
		c.Await("the bequeathed copy", seen)
	})
}
