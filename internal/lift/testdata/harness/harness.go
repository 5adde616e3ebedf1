// Package harness runs functions in a second process of the same binary, and compares what
// they return there and here.
package harness

import (
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	_ "github.com/brasa-engine/brasa" // only programs that use it are lifted
	"github.com/brasa-engine/brasa/internal/ship"
)

type request struct {
	Code    ship.Hash
	Globals *ship.Hash
	Data    map[ship.Hash][]byte
}

type reply struct {
	Answer, Error string
	Refusal       *ship.Refusal
	Value         []byte // an encoding of the answer, if that is an error
}

// A Task is what the executor runs. A func() any is one too.
type Task interface{ Run() any }

func run(v any) any {
	if t, ok := v.(Task); ok {
		return t.Run()
	}
	return v.(func() any)()
}

func init() {
	if os.Getenv("HARNESS_EXECUTOR") != "" {
		ship.Entry = serve
	}
}

func serve() {
	var r request
	in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	d := ship.NewDecoder(func(h ship.Hash) ([]byte, error) { return r.Data[h], nil })
	for {
		if r = (request{}); in.Decode(&r) != nil {
			os.Exit(0)
		}
		answer, err := execute(d, r)
		result := reply{Answer: fmt.Sprint(answer)}
		if _, ok := answer.(error); ok {
			code, _, err := ship.Encode(answer)
			must(err)
			result.Value = code.Data
		}
		if result.Refusal, _ = errors.AsType[*ship.Refusal](err); err != nil {
			result.Error = err.Error()
		}
		must(out.Encode(result))
	}
}

func execute(d *ship.Decoder, r request) (answer any, err error) {
	var globals *ship.Value
	if r.Globals != nil {
		if globals, err = d.SetGlobals(*r.Globals); err != nil {
			return "", err
		}
	}
	code, err := d.Decode(r.Code)
	if err != nil {
		return "", err
	}
	runtime.GC()
	answer = run(code.V)
	return answer, errors.Join(code.Changed(), globals.Changed())
}

var executor struct {
	in  *gob.Encoder
	out *gob.Decoder
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// start gives the executor other arguments, another environment and another time zone.
func start() {
	self, err := os.Executable()
	must(err)
	cmd := exec.Command(self)
	cmd.Env, cmd.Stderr = []string{"HARNESS_EXECUTOR=1", "ONLY_THERE=1", "TZ=Asia/Tokyo"}, os.Stderr
	in, err := cmd.StdinPipe()
	must(err)
	out, err := cmd.StdoutPipe()
	must(err)
	must(cmd.Start())
	executor.in, executor.out = gob.NewEncoder(in), gob.NewDecoder(out)
}

func collect(b *ship.Blob, data map[ship.Hash][]byte) {
	data[b.Hash] = b.Data
	for _, part := range b.Parts {
		collect(part, data)
	}
}

// Remote returns what v returns in the executor, and whether an error came from there.
func Remote(v any) (answer any, late bool, err error) {
	code, globals, err := ship.Encode(v)
	if err != nil {
		return "", false, err
	}
	r := request{Code: code.Hash, Data: map[ship.Hash][]byte{}}
	if collect(code, r.Data); globals != nil {
		collect(globals, r.Data)
		r.Globals = &globals.Hash
	}
	if executor.in == nil {
		start()
	}
	var result reply
	must(executor.in.Encode(r))
	must(executor.out.Decode(&result))
	if result.Refusal != nil {
		return "", true, result.Refusal
	} else if result.Error != "" {
		return "", true, errors.New(result.Error)
	}
	if result.Value != nil {
		value, err := ship.NewDecoder(func(ship.Hash) ([]byte, error) { return result.Value, nil }).Decode(sha256.Sum256(result.Value))
		must(err)
		return value.V, false, nil
	}
	return result.Answer, false, nil
}

func fail(format string, args ...any) {
	_, file, line, _ := runtime.Caller(2)
	fmt.Printf("FAIL %s:%d: %s\n", file, line, fmt.Sprintf(format, args...))
}

// Same checks that v returns want, both here and, if the binary is lifted, in the executor.
func Same(want any, v any) {
	if ship.Lifted() {
		if got, _, err := Remote(v); err != nil || got != fmt.Sprint(want) {
			fail("the executor gave %q and %v, want %v", got, err, want)
		}
	}
	if got := fmt.Sprint(run(v)); got != fmt.Sprint(want) {
		fail("this process gave %q, want %v", got, want)
	}
}

// Fails checks that the error which v returns in the executor is want here.
func Fails(want error, v any) {
	if !ship.Lifted() {
		return
	}
	got, _, err := Remote(v)
	if cause, _ := got.(error); !errors.Is(cause, want) {
		fail("got %v and %v, which is not the same error", got, err)
	}
}

// Hash prints the hash of v's encoding, which must be the same in every run.
func Hash(v any) {
	if code, globals, err := ship.Encode(v); err == nil {
		fmt.Printf("hash %x %x\n", code.Hash, globals.Hash)
	}
}

// Refused checks that the driver refuses v with a message that has the given words, and prints
// where. The test compares that with the lines that are marked.
func Refused(words string, v any) {
	if problem := refused(words, v, false); problem != "" {
		fail("%s", problem)
	}
}

// RefusedLate is Refused by the executor.
func RefusedLate(words string, v any) {
	if problem := refused(words, v, true); problem != "" {
		fail("%s", problem)
	}
}

func refused(words string, v any, wantLate bool) string {
	if !ship.Lifted() {
		return ""
	}
	got, late, err := Remote(v)
	r, ok := errors.AsType[*ship.Refusal](err)
	if !ok || late != wantLate || !strings.Contains(err.Error(), words) {
		return fmt.Sprintf("got %q and %v (late: %v), want a refusal with %q", got, err, late, words)
	}
	fmt.Printf("refused %s %s\n", r.Site[strings.LastIndex(r.Site, "/")+1:], r.Name)
	return ""
}
