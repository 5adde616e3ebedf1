package coding

import (
	"encoding/json"
	"encoding/json/jsontext"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Bytes are a key or a value, to show to a person or a program.
type Bytes []byte

// String returns plain text as it is, and anything else quoted as in Go. So it is never empty,
// holds no control character, and is different for different bytes.
func (b Bytes) String() string {
	s := string(b)
	if s == "" || s[0] == '"' || s != strings.TrimSpace(s) || !utf8.ValidString(s) ||
		strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}

// MarshalJSON gives a string if the bytes are UTF-8, and otherwise {"base64": "..."}.
func (b Bytes) MarshalJSON() ([]byte, error) {
	if utf8.Valid(b) {
		return jsontext.AppendQuote(nil, []byte(b))
	}
	return json.Marshal(map[string][]byte{"base64": b})
}
