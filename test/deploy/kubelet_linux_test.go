package deploy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/brasa-engine/brasa/internal/host"
	"github.com/brasa-engine/brasa/test/soak/testbed"
)

// This file stands in for the kubelet, the container engine and the cluster's DNS.

type metadata struct {
	Name, UID string
	Labels    map[string]string
}

type probe struct{ HTTPGet struct{ Path, Port string } }

// A pod has the fields that the chart uses.
type pod struct {
	Metadata metadata
	Spec     struct {
		ServiceAccountName string
		SecurityContext    struct{ RunAsUser int }
		Containers         []struct {
			Command, Args []string
			Env           []struct {
				Name, Value string
				ValueFrom   struct {
					FieldRef         struct{ FieldPath string }
					ResourceFieldRef struct{ Resource string }
				}
			}
			Ports []struct {
				Name          string
				ContainerPort int
			}
			ReadinessProbe, LivenessProbe probe
			Resources                     struct{ Limits map[string]string }
			VolumeMounts                  []struct{ Name, MountPath string }
		}
		Volumes []struct {
			Name                  string
			Secret                struct{ SecretName string }
			PersistentVolumeClaim struct{ ClaimName string }
			Projected             *struct{}
		}
	}

	host    int
	process *process
}

func (p *pod) role() string { return p.Metadata.Labels["app.kubernetes.io/component"] }

// sync starts the pods that are new, each at a new address, and stops those that have gone.
func (k *kube) sync() {
	var list struct{ Items []*pod }
	k.get(&list, "pods")
	for name, old := range k.pods {
		if !slices.ContainsFunc(list.Items, func(p *pod) bool { return p.Metadata.UID == old.Metadata.UID }) {
			if status := old.process.stop(syscall.SIGTERM); status != 0 {
				k.t.Fatalf("%s ended with status %d", name, status)
			}
			delete(k.pods, name)
		}
	}
	var fresh []*pod
	for _, p := range list.Items {
		if k.pods[p.Metadata.Name] == nil {
			k.lastHost++
			p.host, k.pods[p.Metadata.Name], fresh = k.lastHost, p, append(fresh, p)
		}
	}
	k.publish()
	for _, p := range fresh {
		k.launch(p)
	}
}

// publish lists the headless Service's pods in the hosts file that all share.
func (k *kube) publish() {
	var service struct {
		Spec struct {
			ClusterIP                string
			PublishNotReadyAddresses bool
			Selector                 map[string]string
		}
	}
	if k.get(&service, "service", "brasa-store"); service.Spec.ClusterIP != "None" || !service.Spec.PublishNotReadyAddresses {
		k.t.Fatalf("the Service would not list the pods: %+v", service)
	}
	var hosts strings.Builder
	for _, p := range k.pods {
		selected := true
		for label, value := range service.Spec.Selector {
			selected = selected && p.Metadata.Labels[label] == value
		}
		if selected {
			fmt.Fprintln(&hosts, testbed.IP(p.host), "brasa-store."+namespace+".svc")
		}
	}
	write(k.t, k.path("hosts"), hosts.String())
}

func (k *kube) launch(p *pod) {
	t, spec := k.t, p.Spec.Containers[0]
	c := container{
		Root: k.path("roots", p.Metadata.UID), Hostname: p.Metadata.Name, User: p.Spec.SecurityContext.RunAsUser,
		Mounts: map[string]string{"/usr": "/usr", "/proc": "/proc", "/dev": "/dev", "/image": bin, "/etc/hosts": k.path("hosts")},
		Env:    []string{"PATH=/image:/usr/bin", "KUBERNETES_SERVICE_HOST=" + testbed.IP(controlHost), "KUBERNETES_SERVICE_PORT=6443"},
	}
	memory, err := host.ParseSize(spec.Resources.Limits["memory"] + "B")
	must(t, err)
	fields := map[string]string{"status.podIP": testbed.IP(p.host), "limits.memory": fmt.Sprint(memory)}
	var references []string
	for _, e := range spec.Env {
		value := cmp.Or(e.Value, fields[e.ValueFrom.FieldRef.FieldPath], fields[e.ValueFrom.ResourceFieldRef.Resource])
		c.Env, references = append(c.Env, e.Name+"="+value), append(references, "$("+e.Name+")", value)
	}
	for _, arg := range slices.Concat(spec.Command, spec.Args) {
		c.Args = append(c.Args, strings.NewReplacer(references...).Replace(arg))
	}
	for _, v := range p.Spec.Volumes {
		dir := k.path("volumes", cmp.Or(v.PersistentVolumeClaim.ClaimName, p.Metadata.UID+v.Name))
		must(t, errors.Join(os.MkdirAll(dir, 0o755), os.Chown(dir, c.User, c.User)))
		switch {
		case v.Secret.SecretName != "":
			write(t, filepath.Join(dir, "token"), k.secret(v.Secret.SecretName))
		case v.Projected != nil:
			write(t, filepath.Join(dir, "token"), k.kubectl("create", "token", p.Spec.ServiceAccountName).output())
			write(t, filepath.Join(dir, "namespace"), namespace)
			must(t, os.Link(k.path("tls.crt"), filepath.Join(dir, "ca.crt")))
		}
		for _, mount := range spec.VolumeMounts {
			if mount.Name == v.Name {
				c.Mounts[mount.MountPath] = dir
			}
		}
	}
	text, err := json.Marshal(c)
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	p.process = start(t, nil, k.net.On(p.host, "unshare", "--mount", "--uts", self, containerArgument, string(text))...)
}

// passes tries one of a pod's probes.
func (k *kube) passes(p *pod, probe probe) bool {
	for _, port := range p.Spec.Containers[0].Ports {
		if port.Name == probe.HTTPGet.Port {
			url := fmt.Sprintf("http://%s:%d%s", testbed.IP(p.host), port.ContainerPort, probe.HTTPGet.Path)
			return start(k.t, nil, k.net.On(controlHost, "curl", "-fs", "-m", "5", url)...).status() == 0
		}
	}
	return false
}

const containerArgument = "-deploy.container"

// A container has a root directory of its own, in which its user can write only to its volumes.
type container struct {
	Root, Hostname string
	User           int
	Mounts         map[string]string // the source of each path
	Args, Env      []string
}

// runContainer needs mount and UTS namespaces of its own, and returns only if it fails.
func runContainer(description string) error {
	var c container
	err := json.Unmarshal([]byte(description), &c)
	do := func(next func() error) {
		if err == nil {
			err = next()
		}
	}
	for path, source := range c.Mounts {
		target := filepath.Join(c.Root, path)
		do(func() error { return os.MkdirAll(filepath.Dir(target), 0o755) })
		if info, _ := os.Stat(source); info != nil && info.IsDir() {
			do(func() error { return os.Mkdir(target, 0o755) })
		} else {
			do(func() error { return os.WriteFile(target, nil, 0o644) })
		}
		do(func() error { return syscall.Mount(source, target, "", syscall.MS_BIND|syscall.MS_REC, "") })
	}
	for _, dir := range []string{"bin", "lib", "lib64"} {
		do(func() error { return os.Symlink("usr/"+dir, filepath.Join(c.Root, dir)) })
	}
	do(func() error { return syscall.Sethostname([]byte(c.Hostname)) })
	do(func() error { return syscall.Chroot(c.Root) })
	do(func() error { return os.Chdir("/") })
	do(func() error {
		return errors.Join(syscall.Setgroups(nil), syscall.Setgid(c.User), syscall.Setuid(c.User))
	})
	runtime.LockOSThread()
	do(func() error { return unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(syscall.SIGKILL), 0, 0, 0) })
	do(func() error { return syscall.Exec("/image/"+c.Args[0], c.Args, c.Env) })
	return err
}
