package format

import (
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
)

// BindJSON returns a function that appends the line of what row points to. It is encoded as
// by encoding/json, except that HTML is not escaped, and text that is not UTF-8 is an error.
func BindJSON(row any) AppendFunc {
	line := new(appended)
	encoder := jsontext.NewEncoder(line, json.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.AllowInvalidUTF8(false))
	return func(b []byte) ([]byte, error) {
		*line = b
		err := jsonv2.MarshalEncode(encoder, row)
		return *line, err
	}
}

type appended []byte

func (a *appended) Write(b []byte) (int, error) {
	*a = append(*a, b...)
	return len(b), nil
}
