package format

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
)

const (
	// maxLoneBlocks is the most blocks that get a partition each.
	maxLoneBlocks = 4096
	// listers is how many files are asked for their blocks at once.
	listers = 16
)

// PlanBlocks is [Plan] for files that know where they can be cut. blocks returns the size of
// each block of a file, and a [Piece] counts blocks rather than bytes.
//
// A block is a partition. Small files of one block share one, and so do small blocks if
// there are very many.
func PlanBlocks(ctx context.Context, paths []string, splitBytes int64, blocks func(context.Context, *File) ([]int64, error)) (*Input, error) {
	if len(paths) == 0 {
		return nil, errors.New("no input paths given")
	}
	files, err := list(ctx, paths)
	if err != nil {
		return nil, err
	}
	sizes, errs := make([][]int64, len(files)), make([]error, len(files))
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(listers)
	for i := 0; i < len(files) && failed.Err() == nil; i++ {
		group.Go(func() error {
			sizes[i], errs[i] = blocks(ctx, files[i])
			return errs[i]
		})
	}
	_ = group.Wait() // the first file's error is reported, not the quickest
	in, count := &Input{Files: files}, 0
	for i, err := range errs {
		if err != nil {
			return nil, err
		}
		for _, size := range sizes[i] {
			in.Bytes, count = min(in.Bytes+min(max(size, 0), 1<<50), 1<<60), count+1
		}
	}
	if splitBytes == 0 {
		splitBytes = ceilDiv(in.Bytes, defaultPartitions(in.Bytes))
	}
	in.parts = packBlocks(files, sizes, splitBytes, count <= maxLoneBlocks)
	return in, ctx.Err()
}

func packBlocks(files []*File, sizes [][]int64, splitBytes int64, lone bool) [][]Piece {
	parts := [][]Piece{nil}
	room := splitBytes
	for i, f := range files {
		for block, size := range sizes[i] {
			if lone && len(sizes[i]) > 1 {
				size = splitBytes + 1
			}
			if size > room && parts[len(parts)-1] != nil {
				parts, room = append(parts, nil), splitBytes
			}
			room -= size
			parts[len(parts)-1] = append(parts[len(parts)-1], Piece{File: f, Start: int64(block), End: int64(block) + 1})
		}
	}
	return parts
}
