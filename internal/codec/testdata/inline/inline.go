// Package inline calls each method that must be inlined into generic code.
package inline

import "github.com/brasa-engine/brasa/internal/codec"

func use[T any](c *codec.Coder[T], v T) []byte {
	v, _ = c.Next(c.Append(nil, v))
	return c.Key(c.Clone(c.Decode(c.Bytes(v))))
}

var Use = use[string]
