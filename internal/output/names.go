package output

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const partDigits = 5 // at least

// partPattern matches the name of a part, and captures its job, if it is in a bucket, and its suffix.
var partPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^part-\d{5,}(?:_\d{6,})?(?:-([0-9a-f]{20}))?((?:\.[a-z0-9]+){0,2})$`)
})

// partName pads all of a job's names to one width, so they sort in part order.
func (s Staging) partName(part int) string {
	return fmt.Sprintf("part-%0*d", max(partDigits, len(strconv.Itoa(s.Parts-1))), part)
}

// fileName names a part's file in a directory that already has earlier ones of that part.
// An underscore sorts after a dot and a hyphen, so the files sort in the order they were made.
func (s Staging) fileName(part, earlier int, suffix string) string {
	if s.Job != "" {
		suffix = "-" + s.Job + suffix
	}
	if earlier == 0 {
		return s.partName(part) + suffix
	}
	return fmt.Sprintf("%s_%06d%s", s.partName(part), earlier, suffix)
}

func partSuffix(name string) (suffix string, isPart bool) {
	m := partPattern().FindStringSubmatch(name)
	if m == nil {
		return "", false
	}
	return m[2], true
}

func isKeyValue(name string) bool {
	return strings.Index(name, "=") > 0 && !strings.ContainsAny(name, "\\\x00")
}

// checkName accepts a part below any number of key=value directories.
func checkName(name string) (suffix string, err error) {
	elements := strings.Split(name, "/")
	suffix, ok := partSuffix(elements[len(elements)-1])
	for _, dir := range elements[:len(elements)-1] {
		ok = ok && isKeyValue(dir)
	}
	if !ok {
		return "", fmt.Errorf("%q cannot be the name of a part", name)
	}
	return suffix, nil
}
