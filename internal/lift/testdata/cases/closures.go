package main

import (
	"errors"
	"fmt"
	"io"
	"iter"
	re "regexp"
	"runtime"
	"slices"
	"sort"
	"strings"
	"sync"
	"testing"

	"github.com/brasa-engine/brasa"
	"github.com/brasa-engine/brasa/internal/lift/testdata/cases/lib"
	. "github.com/brasa-engine/brasa/internal/lift/testdata/harness"
)

func locals() (named int) {
	n, table, pattern, large, empty := 1, map[string][]int{"a": {1, 2}}, re.MustCompile(`b+`), [100]int{99: 7}, struct{}{}
	f := func() any { return fmt.Sprint(n, table["a"], pattern.FindString("abbc"), large[99], empty) }
	Same("1 [1 2]bb7 {}", f)
	n++
	Same("2 [1 2]bb7 {}", f)

	named = 3
	Same(3, func() any { return named })

	type local struct{ x int }
	var held any = local{4}
	Same(4, func() any { return held.(local).x })
	switch v := held.(type) {
	case local:
		Same("{4}", func() any { return v })
	}

	var all []func() any
	for i := 0; i < 2; i++ {
		all = append(all, func() any { return i })
	}
	for i, s := range slices.All([]string{"x"}) {
		all = append(all, func() any { return fmt.Sprint(i, s) })
	}
	Same("0 1 0x", func() any { return fmt.Sprintf("%v %v %v", all[0](), all[1](), all[2]()) })

	var fib func(int) int
	fib = func(k int) int {
		if k < n {
			return k
		}
		return fib(k-1) + fib(k-2)
	}
	Same(55, func() any { return fib(10) })

	p, q := func() *int { return &n }, func() *int { return &n }
	Same(true, func() any { return p() == q() })

	Same(8, func() any {
		sum := 0
		add := func(x int) func() { return func() { sum += x * n } }
		add(1)()
		add(3)()
		return sum
	})

	late := fmt.Errorf("late: %w", io.EOF)
	Same(true, func() any { return errors.Is(late, io.EOF) })

	job := &struct {
		sync.Mutex
		done  chan int
		scale int
		self  func() any
	}{done: make(chan int), scale: 5}
	job.self = func() any { return job.self != nil && job.scale == 5 }
	Same(true, job.self)

	count := brasa.With(n, func(step int) func() any {
		var mu sync.Mutex
		calls := 0
		return func() any { mu.Lock(); defer mu.Unlock(); calls += step * n; return calls }
	})
	Same(4, count)
	Same(8, func() any { return count() })
	return 0
}

type operation func(int) int

func compose[A, B, C any](f func(A) B, g func(B) C) func(A) C { return func(a A) C { return g(f(a)) } }

func zero[T any]() func() any { return func() any { return *new(T) } }

func multiples(step int) iter.Seq[int] {
	return func(yield func(int) bool) { _ = yield(step) && yield(2*step) }
}

func helpers() {
	k := 2
	above, byName := lib.Above("m"), map[string]operation{"times": operation(func(x int) int { return x * k })}
	both := struct{ f func(int) bool }{compose(byName["times"], lib.Above(5))}
	Same("true false true", func() any { return fmt.Sprint(above("z"), both.f(2), both.f(3)) })
	Same(0, zero[float64]())
	Same(2, lib.Keep(func() any { return k })[0])
	seq := multiples(k)
	Same([]int{2, 4}, func() any { return slices.Collect(seq) })
}

type account struct{ balance int }

func (a account) Copy() any     { return a.balance }
func (a *account) Pointer() any { return a.balance }

func (a account) Plus[T int | float64](x T) any { return T(a.balance) + x }

type box[T any] struct{ item T }

func (b *box[T]) Get() any { return b.item }

func bound[T interface{ Copy() any }](t T) func() any { return t.Copy }

func methods() {
	a := account{1}
	byValue, byPointer, through := a.Copy, a.Pointer, (&a).Copy
	a.balance = 2
	Same(1, byValue)
	Same(2, byPointer)
	Same(1, through)

	outer := struct{ *account }{&account{3}}
	promoted := outer.Pointer
	outer.account = nil
	Same(3, promoted)

	var i interface{ Copy() any } = a
	Same(2, i.Copy)
	Same(2, bound(a))
	Same("x", (&box[string]{"x"}).
		Get)

	var inferred func(float64) any = a.Plus
	explicit, match, replace, add := a.Plus[int], re.MustCompile("b").MatchString, lib.Upper().Replace, lib.NewOuter("!").Add
	Same("2.5 3 trueAb!", func() any { return fmt.Sprint(inferred(0.5), explicit(1), match("b"), add(replace("ab"))) })

	unnamed := lib.Hidden("?").Add
	Refused("not lifted", func() any { return unnamed("") }) // refused unnamed
}

func each(items []int, f func(int)) {
	for _, item := range items {
		f(item)
	}
}

// inProcess checks what lifting must not change.
func inProcess() {
	n := 0
	kept := lib.Keep(func() any { n++; return n })[0].(func() any)
	if kept(); n != 1 {
		fmt.Println("FAIL: a variable was not captured by reference")
	}
	recovered := lib.Keep(func() any { n++; return recover() })[0].(func() any)
	func() {
		defer recovered()
		panic("recovered")
	}()
	_, _, line, _ := runtime.Caller(0)
	Same(fmt.Sprint("closures.go", line+2), func() any {
		_, file, here, _ := runtime.Caller(n * 0)
		return fmt.Sprint(file[strings.LastIndex(file, "/")+1:], here)
	})

	items := []int{3, 1, 2}
	if allocations := testing.AllocsPerRun(10, func() {
		sum := 0
		add := func(x int) { sum += x }
		each(items, add)
		sort.Search(len(items), func(i int) bool { return items[i] > sum })
	}); allocations > 0 {
		fmt.Println("FAIL: closures that stay in a task allocate")
	}
}
