//go:build unix

package s3_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/brasatest"
)

// programArgument makes the test binary a program, for tests that kill a driver.
const programArgument = "-s3test.program"

func program(ctx context.Context, e *brasa.Engine) error {
	if os.Args[2] == "write" {
		return e.Slice(words("x y z"), 3).WriteText(ctx, os.Args[3], brasa.Overwrite())
	}
	counts := e.Text(os.Args[3]).MapPairs(func(word string) (string, int) { return word, 1 }).ReduceByKey(func(a, b int) int { return a + b })
	lines := counts.Map(func(word string, n int) string { return fmt.Sprint(word, n) })
	return lines.Repartition(1).WriteText(ctx, os.Args[4], brasa.Overwrite())
}

// A driver is a run of program.
type driver struct {
	*exec.Cmd
	said    *bytes.Buffer
	started chan struct{}
}

func (s site) driver(env []string, args ...string) driver {
	binary, err := os.Executable()
	s.must(err)
	d := driver{exec.CommandContext(s.ctx, binary, append([]string{programArgument}, args...)...), new(bytes.Buffer), make(chan struct{})}
	d.Env, d.Stderr = slices.Concat(os.Environ(), env, []string{"GORACE=atexit_sleep_ms=0", "TMPDIR=" + s.TempDir()}), d.said
	return d
}

func (d driver) run() error {
	err := d.Start()
	if close(d.started); err == nil {
		err = d.Wait()
	}
	if err != nil {
		return fmt.Errorf("%w: %s", err, d.said)
	}
	return nil
}

func (d driver) kill() {
	<-d.started
	_ = d.Process.Kill()
}

// killAt lets n requests that change something reach the server, calls kill at the next, and
// passes on no more. Requests go one at a time.
func killAt(n int, kill func()) fault {
	var mu sync.Mutex
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		mu.Lock()
		defer mu.Unlock()
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			n--
		}
		if n < 0 {
			kill()
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(w, r)
	}
}

func TestDriverKilledAtEveryStep(t *testing.T) {
	// Each of three parts is started, sent and completed. Then comes the manifest, and the old parts go.
	const published, steps = 10, 12
	for _, old := range [][]string{nil, words("a b")} {
		for n := range steps {
			if old == nil && (n >= published || n < 7) {
				continue
			}
			t.Run(fmt.Sprint(len(old), "/", n), func(t *testing.T) {
				t.Parallel()
				s := newSite(t)
				if old != nil {
					s.must(s.write(old))
				}
				d := s.driver(nil, "write", s.path("out"))
				s.inject(killAt(n, d.kill))
				s.wantError(d.run(), "killed")
				s.inject(nil)

				got, err := s.read("out")
				switch {
				case old == nil:
					s.wantError(err, "no object")
					s.must(s.write(words("next")))
				case n < published:
					s.same("lines", got, old)
				default:
					s.same("lines", got, words("x y z"))
				}
				s.must(s.write(words("next"), brasa.Overwrite()))
				s.wantOnly("part-00000")
			})
		}
	}
}

func TestTasksAndNodesKilledWhileTheyWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c := brasatest.Start(t, 2, brasatest.Timeout(hang))
	e := c.Engine(brasa.BackupTasks(false))
	old := words("old")
	s.must(s.write(old))
	for round, op := range []string{"start", "part", "start", "part"} {
		want := words(strings.ReplaceAll("a# b# c#", "#", fmt.Sprint(round)))
		during, killed := make(chan []string, 1), make(chan struct{})
		s.injectAt(op, once(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(httptest.NewRecorder(), r)
			lines, _ := s.read("out") // the job cannot end without this request
			during <- lines
			defer close(killed)
			for node := range 2 {
				if round < 2 {
					c.KillExecutor(node)
				} else {
					c.Restart(node)
				}
			}
			panic(http.ErrAbortHandler)
		}))
		launched := e.Tasks().Launched
		s.must(e.Slice(want, 3).WriteText(s.ctx, s.path("out"), brasa.Overwrite()))
		<-killed
		s.same("lines during the job", <-during, old)
		s.same("a task ran again", e.Tasks().Launched-launched > 3, true)
		got, err := e.Text(s.path("out")).Collect(s.ctx)
		s.must(err)
		s.same("lines", got, want)
		s.wantOnly("part-00000", "part-00001", "part-00002")
		old = want
	}
}

func TestRecoveryStartsAtACheckpoint(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var want []string
	for i := range 60_000 {
		want = append(want, fmt.Sprintf("%020d", i))
	}
	s.put(files{"in": strings.Join(want, "\n")})
	c := brasatest.Start(t, 2, brasatest.Timeout(hang))
	e := c.Engine(brasa.Checkpoints(s.path("saved")))
	rows := e.Text(s.path("in")).Checkpoint().SortBy(func(line string) string { return line })
	check := func() {
		t.Helper()
		got, err := rows.Collect(s.ctx)
		if s.must(err); !slices.Equal(got, want) {
			t.Fatalf("got %d lines, which are not those of the input", len(got))
		}
	}
	s.injectOnce(cutReply)
	check()

	var inputReads atomic.Int64
	s.injectAt("get", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/in") {
			inputReads.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	c.Restart(0)
	c.Restart(1)
	check()
	s.same("reads of the input", inputReads.Load(), 0)

	saved := s.names("saved/brasa-tmp-")
	s.put(files{"saved/brasa-tmp-" + saved[0]: strings.Repeat("damaged", 100)})
	s.remove("saved/brasa-tmp-" + saved[1])
	c.Restart(0)
	c.Restart(1)
	check()
	s.same("the input was read again", inputReads.Load() > 0, true)

	s.must(e.Close())
	s.same("objects after Close", s.names("saved/"), nil)
	s.same("open uploads", s.openUploads(), 0)
}

func TestALongLoopSavesItsCaches(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c := brasatest.Start(t, 1, brasatest.Timeout(hang))
	s.put(files{"in": "0"})
	rows, rounds := c.Engine(brasa.Checkpoints(s.path("saved"))).JSONLines[int](s.path("in")), 0
	for ; len(s.names("saved/brasa-tmp-")) == 0; rounds++ {
		previous := rows
		rows = rows.Map(func(i int) int {
			time.Sleep(300 * time.Millisecond)
			return i + 1
		}).Cache()
		_, err := rows.Count(s.ctx)
		if s.must(err); rounds > 0 {
			previous.Unpersist()
		}
	}
	s.remove("in")
	c.Restart(0)
	got, err := rows.Collect(s.ctx)
	s.must(err)
	s.same("rows", got, []int{rounds})
}

func TestCheckpointsOfAKilledProgramAreSwept(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put(files{"saved/brasa-leases/brasa-tmp-dead": "x", "saved/brasa-tmp-dead/n1-0": "x",
		"saved/brasa-leases/brasa-tmp-live": "x", "saved/brasa-tmp-live/n1-0": "x", "saved/notes": "x"})
	s.injectAt("list", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		head, tail, found := strings.Cut(reply.Body.String(), "brasa-tmp-dead</Key>")
		if found {
			head, tail = head+"brasa-tmp-dead</Key>", strings.Replace(tail, "<LastModified>20", "<LastModified>19", 1)
		}
		fmt.Fprint(w, head, tail)
	})
	e := s.engine(brasa.Workers(1), brasa.Checkpoints(s.path("saved")))
	s.until(func() bool { return !slices.Contains(s.names("saved/brasa-leases/"), "brasa-tmp-dead") })
	s.must(e.Close())
	s.same("objects", s.names("saved/"), words("brasa-leases/brasa-tmp-live brasa-tmp-live/n1-0 notes"))
}

func (s site) until(done func() bool) {
	s.Helper()
	for !done() {
		s.must(s.ctx.Err())
		time.Sleep(10 * time.Millisecond)
	}
}

func TestResume(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put(files{"in": "a\nb\na\n"})
	c := brasatest.Start(t, 2, brasatest.Timeout(hang))
	env := append(c.Env(), "BRASA_RESUME=nightly", "BRASA_CHECKPOINTS="+s.path("saved"))
	count := func() driver { return s.driver(env, "count", s.path("in"), s.path("out")) }

	first, reached, ended := count(), make(chan struct{}), make(chan error, 1)
	reach := sync.OnceFunc(func() { close(reached) })
	s.injectAt("start", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/out/") {
			reach()
			<-r.Context().Done()
		}
		next.ServeHTTP(w, r)
	})
	go func() { ended <- first.run() }()
	select {
	case <-reached:
	case err := <-ended:
		t.Fatal(err)
	}
	s.wantError(count().run(), "run nightly is in use")
	s.until(func() bool { return len(s.names("saved/brasa-run-nightly/stage-")) == 2 })
	first.kill()
	s.wantError(<-ended, "killed")

	s.injectAt("get", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/in") {
			t.Error("the input was read again")
		}
		next.ServeHTTP(w, r)
	})
	second := count()
	s.must(second.run())
	s.same("it says what it reused", strings.Contains(second.said.String(), "reused 2 finished stages"), true)
	s.same("lines", slices.Sorted(slices.Values(s.lines("out"))), words("a2 b1"))
	s.same("saved objects", s.names("saved/"), nil)
}

func TestResumeSeesChangedInput(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.put(files{"in": "a\nb\na\n"})
	count := func() error {
		return s.driver([]string{"BRASA_RESUME=nightly", "BRASA_CHECKPOINTS=" + s.path("saved")}, "count", s.path("in"), s.path("out")).run()
	}
	s.injectAt("put", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "_SUCCESS") {
			refuse(w, r, http.StatusForbidden, "AccessDenied")
		} else {
			next.ServeHTTP(w, r)
		}
	})
	s.wantError(count(), "AccessDenied", "finished stages are kept in "+s.path("saved/brasa-run-nightly"))
	s.inject(nil)
	s.put(files{"in": "a\nb\nb\n"})
	s.must(count())
	s.same("lines", slices.Sorted(slices.Values(s.lines("out"))), words("a1 b2"))
}
