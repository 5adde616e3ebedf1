package resp

import "bytes"

// match reports whether text fits a pattern of Redis's: * ? [a-z] [^a] and \ to escape. It goes
// back only to the latest star, so its time is at most the product of the two lengths.
func match(pattern, text []byte) bool {
	p, star, resume := 0, -1, 0
	for t := 0; t < len(text); {
		if p < len(pattern) && pattern[p] == '*' {
			p++
			star, resume = p, t
		} else if size, ok := matchByte(pattern[p:], text[t]); ok {
			p, t = p+size, t+1
		} else if star >= 0 {
			resume++
			p, t = star, resume
		} else {
			return false
		}
	}
	return len(bytes.TrimLeft(pattern[p:], "*")) == 0
}

// matchByte matches the first element of a pattern, and returns its size.
func matchByte(pattern []byte, b byte) (size int, ok bool) {
	switch {
	case len(pattern) == 0:
		return 0, false
	case pattern[0] == '\\' && len(pattern) > 1:
		return 2, pattern[1] == b
	case pattern[0] != '[':
		return 1, pattern[0] == b || pattern[0] == '?'
	}
	class, negated := bytes.CutPrefix(pattern[1:], []byte("^"))
	for len(class) > 0 && class[0] != ']' {
		switch {
		case class[0] == '\\' && len(class) > 1:
			ok, class = ok || class[1] == b, class[2:]
		case len(class) > 2 && class[1] == '-':
			ok, class = ok || min(class[0], class[2]) <= b && b <= max(class[0], class[2]), class[3:]
		default:
			ok, class = ok || class[0] == b, class[1:]
		}
	}
	return len(pattern) - max(len(class)-1, 0), ok != negated
}

// stem returns what all that fits a pattern begins with.
func stem(pattern []byte) []byte {
	if i := bytes.IndexAny(pattern, `*?[\`); i >= 0 {
		return pattern[:i]
	}
	return pattern
}
