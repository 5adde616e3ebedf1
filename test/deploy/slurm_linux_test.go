package deploy

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/brasa-engine/brasa/test/soak/testbed"
)

const slurmConf = `ClusterName=test
SlurmctldHost=host0
SlurmUser=root
AuthInfo=socket=DIR/munge.socket
StateSaveLocation=DIR/state
SlurmdSpoolDir=DIR/spool-%n
SlurmctldPidFile=DIR/controller.pid
SlurmdPidFile=DIR/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName=host1 CPUs=4 RealMemory=2000
NodeName=host2 CPUs=2 RealMemory=2000
PartitionName=all Nodes=ALL Default=YES
`

func TestSlurm(t *testing.T) {
	slow(t)
	needs(t, "slurmctld", "slurmd", "salloc", "sbatch", "munged", "unshare")
	cli, net := brasa(t), network(t, 3)
	program(t)                         // so that the builds below are quick
	dir := filepath.Join(bin, "slurm") // munged wants a path that everybody can enter
	hosts := write(t, filepath.Join(dir, "hosts"), fmt.Sprintf("127.0.0.1 localhost\n%s host0\n%s host1\n%s host2\n", testbed.IP(0), testbed.IP(1), testbed.IP(2)))
	tmp := t.TempDir()
	env := []string{"SLURM_CONF=" + write(t, filepath.Join(dir, "slurm.conf"), strings.ReplaceAll(slurmConf, "DIR", dir))}
	// No plugin here uses control groups, but slurmd would look for some unless it is told a version.
	write(t, filepath.Join(dir, "cgroup.conf"), "CgroupPlugin=cgroup/v1\n")
	on := func(host int, command ...string) *process {
		const enter = `mount --bind "$0" /etc/hosts && hostname "$1" && shift && exec "$@"`
		return start(t, env, net.On(host, append([]string{"unshare", "--mount", "--uts", "sh", "-c", enter, hosts, fmt.Sprint("host", host)}, command...)...)...)
	}
	key := filepath.Join(dir, "munge.key")
	must(t, os.WriteFile(key, []byte(rand.Text()+rand.Text()), 0o600))
	on(0, "munged", "--foreground", "--key-file="+key, "--socket="+dir+"/munge.socket", "--pid-file="+dir+"/munge.pid",
		"--seed-file="+dir+"/munge.seed").says("Created")
	on(0, "slurmctld", "-D")
	for host := 1; host <= 2; host++ {
		must(t, os.Mkdir(fmt.Sprint(dir, "/spool-host", host), 0o755))
		on(host, "slurmd", "-D").says("slurmd started")
	}
	await(t, "two idle hosts", func() bool {
		p := on(0, "sinfo", "-h", "-o", "%D %t")
		return p.status() == 0 && p.out.String() == "2 idle\n"
	})
	run := func(request string, args ...string) *process {
		return on(0, append(strings.Fields(request), append([]string{"env", "TMPDIR=" + tmp, cli, "run", "--slurm", programPackage}, args...)...)...)
	}
	clean := func() {
		t.Helper()
		if left, _ := filepath.Glob(tmp + "/*"); len(left) > 0 {
			t.Fatal("left behind:", left)
		}
	}

	// The hosts get 4 CPUs and 2, whatever shape the allocation's own tasks have.
	mentions(t, run("salloc --nodes=2 --ntasks=3 --cpus-per-task=2 --mem-per-cpu=200", "sum", "12", "none").output(), rightSum, "slots=6\n")
	clean()
	if failed := run("salloc --nodes=1 --mem=500", "fail").says("invalid argument"); failed.status() != 1 {
		t.Errorf("a failed job gave status %d", failed.status())
	}
	clean()

	out := filepath.Join(dir, "batch.out")
	on(0, "sbatch", "--wait", "--nodes=2", "--mem=500", "--output="+out, "--wrap",
		fmt.Sprintf("TMPDIR=%s %s run --slurm %s sum 12 none", tmp, cli, programPackage)).output()
	text, err := os.ReadFile(out)
	must(t, err)
	mentions(t, string(text), rightSum, "slots=2\n")
	clean()

	// The nodes go with a launcher that is killed, although the allocation stays.
	pidFile := filepath.Join(dir, "launcher.pid")
	held := on(0, "salloc", "--nodes=2", "--mem=500", "sh", "-c",
		fmt.Sprintf("TMPDIR=%s %s run --slurm %s sum 1200 none & echo $! >%s; wait; exec sleep 100", tmp, cli, programPackage, pidFile))
	held.says("the last stage runs")
	steps := func() string { return on(0, "squeue", "--steps", "-h", "-o", "%j").output() }
	mentions(t, steps(), "brasa")
	var pid int
	text, err = os.ReadFile(pidFile)
	must(t, err)
	_, err = fmt.Sscan(string(text), &pid)
	must(t, err)
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	await(t, "the step to end", func() bool { return !strings.Contains(steps(), "brasa") })
	await(t, "the program to end", func() bool { return len(testbed.Running(tmp)) == 0 })
	held.stop(syscall.SIGHUP)
}
