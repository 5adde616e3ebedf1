package shell

import (
	"fmt"
	"testing"
)

func TestUnfinished(t *testing.T) {
	for text, want := range map[string]bool{
		"": false, "// note": false, "x := 1 // {": false, "x++": false, `f("(`: false, "f(]": false, "}": false,
		"x :=": true, "logs.": true, "f(a,": true, "func f() {\nif x {\n}": true, "s := `a": true, "/* a": true,
	} {
		if got := unfinished(text); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestSplit(t *testing.T) {
	runs, err := split(source{"for i := 0; i < 2; i++ {}; func() T { return 1 }()\n" +
		"type (a int; b int); func (a) m[T any]() {}\nimport (\"os\")\nvar (x = 1\n y int)", 7, 1})
	if err != nil {
		t.Fatal(err)
	}
	got := ""
	for _, pieces := range runs {
		for _, p := range pieces {
			got += fmt.Sprintf("%d:%d %s%s|", p.line, p.col, p.keyword, p.text)
		}
		got += "\n"
	}
	const want = `7:1 for i := 0; i < 2; i++ {}|7:28 func() T { return 1 }()|
8:7 type a int|8:14 type b int|8:22 func (a) m[T any]() {}|
9:9 import "os"|
10:6 var x = 1|11:2 var y int|
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	for _, text := range []string{"} func f() {", "x := ", "type", "func (", "import"} {
		if runs, err := split(source{text, 1, 1}); err == nil {
			t.Errorf("%q gave %v", text, runs)
		}
	}
}
