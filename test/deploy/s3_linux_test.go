package deploy

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/brasa-engine/brasa/test/soak/testbed"
)

// Nodes refuse clear text from another host, and the object store here speaks only HTTPS to them.
func TestSortAcrossFourHostsOnS3(t *testing.T) {
	slow(t)
	needs(t, "weed", "openssl", "curl", "unshare")
	const nodes, driver, server, files, lines = 4, 4, 5, 8, 100_000
	cli, net, dir := brasa(t), network(t, 6), t.TempDir()
	sorter := built(t, "sort", cli, "build", "-o", "OUT", "./test/deploy/testdata/sort")
	ip, cert, key := testbed.IP(server), filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	start(t, nil, "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=test",
		"-addext", "subjectAltName=IP:"+ip, "-out", cert, "-keyout", key).output()
	identities := write(t, filepath.Join(dir, "s3.json"), `{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "access", "secretKey": "secret"}]}]}`)
	// It names sockets in /tmp after its ports.
	port := func(flag string, n int) string { return fmt.Sprintf("-%s.port=%d", flag, 20000+os.Getpid()%5000*4+n) }
	endpoint := "https://" + ip + ":" + strings.TrimPrefix(port("s3", 3), "-s3.port=")
	t.Cleanup(func() {
		for n, name := range []string{"master", "volume", "filer", "s3"} {
			_ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", name, 30000+os.Getpid()%5000*4+n))
		}
	})
	start(t, []string{"HOME=" + dir, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}, net.On(server, "env", "-C", dir, "weed", "-logtostderr", "server", "-dir=.", "-ip="+ip,
		port("master", 0), port("volume", 1), port("filer", 2), port("s3", 3),
		"-master.telemetry=false", "-master.peers=none", "-volume.max=32", "-volume.minFreeSpace=0", "-filer", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config="+identities, "-s3.localSocket=s3.sock", "-s3.port.iceberg=0", "-s3.iam=false", "-s3.cert.file="+cert, "-s3.key.file="+key)...)
	curl := func(path string, args ...string) *process {
		return start(t, nil, net.On(driver, append([]string{"curl", "-fsS", "-m", "60", "--cacert", cert, "--aws-sigv4", "aws:amz:us-east-1:s3",
			"--user", "access:secret", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", endpoint + "/data" + path}, args...)...)...)
	}
	await(t, "a bucket", func() bool { return curl("", "-X", "PUT").status() == 0 })
	var want []string
	random := rand.New(rand.NewPCG(1, 2))
	for i := range files {
		for range lines {
			want = append(want, fmt.Sprintf("%016x %082d\n", random.Uint64(), len(want)))
		}
		file := write(t, filepath.Join(dir, "input"), strings.Join(want[i*lines:], ""))
		await(t, "an upload", func() bool { return curl(fmt.Sprint("/in/", i), "-T", file).status() == 0 })
	}

	first := testbed.IP(0) + ":7411"
	env := []string{"AWS_ENDPOINT_URL_S3=" + endpoint, "AWS_CA_BUNDLE=" + cert, "AWS_ACCESS_KEY_ID=access", "AWS_SECRET_ACCESS_KEY=secret",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "XDG_CONFIG_HOME=" + dir, "BRASA_CLUSTER=" + first}
	for i := range nodes {
		command := []string{cli, "node", "--listen", ":7411", "--dir", t.TempDir(), "--slots", "1", "--memory", "256MiB"}
		if i > 0 {
			command = append(command, "--join", first)
		}
		start(t, env, net.On(i, command...)...).ready()
	}
	start(t, env, net.On(driver, sorter, "s3://data/in", "s3://data/out")...).output()

	var got strings.Builder
	listing := curl("?list-type=2&prefix=out%2F").output()
	mentions(t, listing, "out/_SUCCESS")
	for _, part := range regexp.MustCompile(`out/part-[^<]*`).FindAllString(listing, -1) {
		got.WriteString(curl("/" + part).output())
	}
	if slices.Sort(want); got.String() != strings.Join(want, "") {
		t.Errorf("the output, of %d bytes, is not the sorted input", got.Len())
	}
	for i := range nodes {
		var sent int
		_, err := fmt.Sscan(start(t, nil, net.On(i, "cat", "/sys/class/net/eth0/statistics/tx_bytes")...).output(), &sent)
		if t.Logf("host %d sent %d of %d bytes", i, sent, got.Len()); err != nil || sent < got.Len()/files/2 {
			t.Errorf("host %d had no share of the work: %v", i, err)
		}
	}
}
