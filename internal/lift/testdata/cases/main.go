// Cases checks functions against a second process. A comment "refused NAME" marks each line
// that a refusal must name.
package main

import (
	"flag"
	"fmt"
)

func main() {
	flag.Parse()
	locals()
	helpers()
	methods()
	inProcess()
	variables()
	with()
	once()
	locks()
	padding()
	process()
	directory()
	refusals()
	writes()
	fmt.Println("done")
}
