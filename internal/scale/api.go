package scale

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// accountDir is where Kubernetes mounts a pod's service account.
const accountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// api is the scale subresource of one Deployment.
type api struct {
	client         *http.Client
	url, tokenFile string
}

func newAPI(account, deployment string) (*api, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return nil, errors.New("--scale works in a Kubernetes pod, and KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT is not set")
	}
	namespace, err := os.ReadFile(filepath.Join(account, "namespace"))
	authority, err2 := os.ReadFile(filepath.Join(account, "ca.crt"))
	if err = cmp.Or(err, err2); err != nil {
		return nil, fmt.Errorf("--scale needs the pod's service account: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(authority) {
		return nil, fmt.Errorf("%s has no certificate", filepath.Join(account, "ca.crt"))
	}
	return &api{
		url: fmt.Sprintf("https://%s/apis/apps/v1/namespaces/%s/deployments/%s/scale", net.JoinHostPort(host, port),
			url.PathEscape(strings.TrimSpace(string(namespace))), url.PathEscape(deployment)),
		tokenFile: filepath.Join(account, "token"),
		client: &http.Client{
			Timeout:       10 * time.Second,
			Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

func (a *api) replicas(ctx context.Context) (int, error) { return a.call(ctx, http.MethodGet, "") }

func (a *api) setReplicas(ctx context.Context, n int) error {
	_, err := a.call(ctx, http.MethodPatch, fmt.Sprintf(`{"spec":{"replicas":%d}}`, n))
	return err
}

func (a *api) call(ctx context.Context, method, patch string) (replicas int, _ error) {
	token, err := os.ReadFile(a.tokenFile) // the kubelet replaces it before it expires
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, method, a.url, strings.NewReader(patch))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	request.Header.Set("Content-Type", "application/merge-patch+json")
	response, err := a.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	var reply struct {
		Message string
		Spec    struct{ Replicas int }
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&reply)
	if response.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("%s %s: %s: %s", method, a.url, response.Status, reply.Message)
	}
	return reply.Spec.Replicas, err
}
