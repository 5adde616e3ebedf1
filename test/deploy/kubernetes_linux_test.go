package deploy

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/brasa-engine/brasa/test/soak/testbed"
)

const (
	chart     = "deploy/chart"
	namespace = "data"

	controlHost = 0
	// outsideHost can reach one pod alone.
	outsideHost = 1
	kubeHosts   = 16
)

func TestTheChartRenders(t *testing.T) {
	needs(t, "helm")
	env := []string{"KUBECONFIG=" + os.DevNull}
	start(t, env, "helm", "lint", "--strict", chart, "--set", "image=brasa").output()
	render := func(values string) *process {
		return start(t, env, "helm", "template", "x", chart, "--kube-version", "1.34.0", "--set", values)
	}
	mentions(t, render("image=brasa,compute.cpu=1500m,store.replicas=5").output(), "--slots=2\n", "--scale-slots=2\n", "--expect=5\n")
	fixed := render("image=brasa,compute.elastic=false,tokenSecret=mine").output()
	mentions(t, fixed, "replicas: 10\n", `secretName: "mine"`)
	for _, unwanted := range []string{"kind: Role", "kind: Secret", "--scale", "automountServiceAccountToken: true"} {
		if strings.Contains(fixed, unwanted) {
			t.Errorf("a chart that does not scale has %q", unwanted)
		}
	}
	render("image=brasa,compute.min=11").says("compute.max must be")
	render("compute.min=1").says("set image")
}

// A kube is a real control plane without machines.
type kube struct {
	t        *testing.T
	net      *testbed.Network
	dir      string
	pods     map[string]*pod
	lastHost int
}

func (k *kube) path(names ...string) string { return filepath.Join(k.dir, filepath.Join(names...)) }

func (k *kube) control(command ...string) *process {
	return start(k.t, []string{"HOME=" + k.dir, "KUBECONFIG=" + k.path("config")}, k.net.On(controlHost, command...)...)
}

func (k *kube) kubectl(args ...string) *process {
	return k.control(append([]string{"kubectl"}, args...)...)
}

func (k *kube) get(into any, what ...string) {
	k.t.Helper()
	must(k.t, json.Unmarshal([]byte(k.kubectl(append([]string{"get", "-o", "json"}, what...)...).output()), into))
}

func (k *kube) secret(name string) string {
	var secret struct{ Data struct{ Token []byte } }
	k.get(&secret, "secret", name)
	return string(secret.Data.Token)
}

func startKube(t *testing.T) *kube {
	k := &kube{t: t, net: network(t, kubeHosts), dir: t.TempDir(), pods: map[string]*pod{}, lastHost: outsideHost}
	ip, cert, key := testbed.IP(controlHost), k.path("tls.crt"), k.path("tls.key")
	k.control("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=test",
		"-addext", "subjectAltName=IP:"+ip, "-out", cert, "-keyout", key).output()
	write(t, k.path("config"), fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": "https://%s:6443", "certificate-authority": %q}}],
		"users": [{"name": "admin", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin", "namespace": %q}}]}`, ip, cert, token, namespace))
	k.control("etcd", "--data-dir", k.path("etcd"))
	k.control("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--bind-address="+ip, "--advertise-address="+ip,
		"--tls-cert-file="+cert, "--tls-private-key-file="+key, "--authorization-mode=RBAC", "--anonymous-auth=false",
		"--token-auth-file="+write(t, k.path("users"), token+",admin,admin,system:masters\n"), "--service-cluster-ip-range=198.19.0.0/24",
		"--service-account-issuer=test", "--service-account-key-file="+cert, "--service-account-signing-key-file="+key)
	await(t, "the API server", func() bool { return k.kubectl("get", "--raw", "/readyz").status() == 0 })
	k.control("kube-controller-manager", "--kubeconfig="+k.path("config"), "--leader-elect=false", "--secure-port=0", "--root-ca-file="+cert)
	return k
}

// settle runs the pods until there are so many of each role, and all are ready.
func (k *kube) settle(store, compute int) {
	k.t.Helper()
	await(k.t, fmt.Sprintf("%d store and %d compute pods", store, compute), func() bool {
		k.sync()
		roles := map[string]int{}
		for name, p := range k.pods {
			if roles[p.role()]++; !p.process.running() {
				k.t.Fatal(name, "has ended")
			}
			if c := p.Spec.Containers[0]; !k.passes(p, c.ReadinessProbe) || !k.passes(p, c.LivenessProbe) {
				return false
			}
		}
		return roles["store"] == store && roles["compute"] == compute
	})
}

// outside runs a command on a host whose packets to all pods but brasa-store-1 vanish.
func (k *kube) outside(command ...string) *process {
	entry := k.pods["brasa-store-1"].host
	for host := range kubeHosts {
		if host != outsideHost {
			must(k.t, k.net.Link(host == entry, outsideHost, host))
		}
	}
	return start(k.t, []string{"BRASA_CLUSTER=" + testbed.IP(entry) + ":7411", "BRASA_TOKEN=" + k.secret("brasa")}, k.net.On(outsideHost, command...)...)
}

func TestKubernetes(t *testing.T) {
	slow(t)
	needs(t, "etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "helm", "openssl", "curl", "unshare")
	cli, job := brasa(t), program(t)
	k := startKube(t)
	k.kubectl("create", "namespace", namespace).output()
	k.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted").output()
	await(t, "a service account", func() bool { return k.kubectl("get", "serviceaccount", "default").status() == 0 })
	k.kubectl("run", "lax", "--image=none").says("violates PodSecurity")

	helm := func(verb string) {
		k.control("helm", verb, "brasa", chart, "--namespace", namespace, "--set",
			"image=brasa,store.memory=512Mi,compute.memory=600Mi,compute.cpu=1,compute.max=3,compute.idle=4s").output()
	}
	helm("install")
	k.settle(3, 0)
	t.Log("the chart is installed, and its idle compute pod has gone")
	first := k.secret("brasa")
	if helm("upgrade"); k.secret("brasa") != first {
		t.Error("an upgrade changed the token")
	}
	for rights, want := range map[string]int{
		"store patch deployments/brasa-compute --subresource=scale":   0,
		"compute patch deployments/brasa-compute --subresource=scale": 1,
		"store patch deployments/other --subresource=scale":           1,
		"store patch deployments/brasa-compute":                       1,
		"store get secrets":                                           1,
	} {
		words := strings.Fields(rights)
		if k.kubectl(append([]string{"auth", "can-i", "--as=system:serviceaccount:" + namespace + ":brasa-" + words[0]}, words[1:]...)...).status() != want {
			t.Errorf("%s: want status %d", rights, want)
		}
	}

	k.outside(cli, "kv", "put", "default", "greeting", "hello").output()
	running := k.outside(job, "sum", "1200", "/tmp/hurry")
	k.settle(3, 3)
	t.Log("a backlog has scaled the Deployment from 0 to 3")
	running.says("the last stage runs")
	status := k.outside(cli, "status").output()
	if mentions(t, status, "brasa-compute-", "/1 ", "300 MiB"); strings.Contains(status, "unreachable") {
		t.Error(status)
	}
	for name, p := range k.pods {
		if p.role() == "compute" && strings.Contains(p.process.log.String(), "program attached") {
			k.kubectl("delete", "pod", name).output()
			break
		}
	}
	k.settle(3, 3)
	for _, p := range k.pods {
		write(t, k.path("volumes", p.Metadata.UID+"tmp", "hurry"), "")
	}
	mentions(t, running.output(), rightSum, "recomputed=0 ")
	k.settle(3, 0)
	t.Log("a driver outside has finished its job through one address, and the Deployment is back at 0")

	// All store pods get new addresses at once, and the first an empty volume.
	k.kubectl("delete", "pods", "--all").output()
	for name, p := range k.pods {
		p.process.stop(syscall.SIGKILL)
		delete(k.pods, name)
	}
	must(t, os.RemoveAll(k.path("volumes", "data-brasa-store-0")))
	k.settle(3, 0)
	mentions(t, k.outside(cli, "kv", "get", "default", "greeting").output(), "hello")
	k.pods["brasa-store-0"].process.says("id=4") // the other two are who they were

	remote := k.outside(cli, "run", "--remote", programPackage, "sum", "1", "none")
	await(t, "a remote driver", func() bool { k.sync(); return !remote.running() })
	mentions(t, remote.output(), rightSum)
}
