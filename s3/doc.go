// Package s3 lets a program use s3:// paths for input, output and checkpoints, on Amazon S3 or a
// compatible store. Importing it is all that is needed:
//
//	import _ "github.com/brasa-engine/brasa/s3"
//
// Each process finds its credentials, region and endpoint as the AWS SDK does, when it first uses
// such a path. None of them travels with a plan or appears in an error. The manual is docs/s3.md.
package s3

import "github.com/brasa-engine/brasa/internal/object"

func init() { object.S3 = &store{} }
