package manifest

import (
	"fmt"
	"unicode/utf8"
)

// These keep the program under 256 MiB. To the libraries a value costs hundreds of bytes, however short its text,
// and each message repeats the path of its field. docs/render.md lists them.
const (
	// The API server takes no larger request.
	maxFileSize     = 3 << 20
	maxExpandedSize = 2 * maxFileSize
	maxYAMLMarks    = 300_000
	maxFileValues   = 200_000
	maxFileObjects  = 10_000
	maxDepth        = 100
	maxPathSize     = 1024

	// What etcd stores by default.
	maxRoutingSize   = 1536 << 10
	maxObjectValues  = 50_000
	maxConfigMapKeys = 256
)

var (
	errTooDeep        = fmt.Errorf("too deep: the limit is %d levels of nesting", maxDepth)
	errTooManyObjects = fmt.Errorf("too large: the limit is %d documents and list items in a file", maxFileObjects)
)

// place is where a value is in its document.
type place struct {
	depth int
	// pathSize is the length of the keys that lead to it.
	pathSize int
}

func (p place) under(key string) place { return place{p.depth + 1, p.pathSize + len(key)} }

// budget adds up the values of a file as a walk meets them, so that the walk ends at the first limit.
type budget struct{ values, size int }

// spend counts a value: a scalar, a list or an object. Its text includes its key.
func (b *budget) spend(at place, textSize int) error {
	b.values++
	b.size += textSize
	switch {
	case at.depth > maxDepth:
		return errTooDeep
	case at.pathSize > maxPathSize:
		return fmt.Errorf("too long: the limit is %d bytes for a key together with the keys above it", maxPathSize)
	case b.values > maxFileValues:
		return fmt.Errorf("too large: the limit is %d values in a file, with aliases expanded", maxFileValues)
	case b.size > maxExpandedSize:
		return fmt.Errorf("too large: the limit is %d MiB of text in a file, with aliases expanded", maxExpandedSize>>20)
	}
	return nil
}

// countMarks bounds the tree that a YAML parser builds before any value can be counted.
// It takes one of these marks to start a comment or a value, or a key with its value.
func countMarks(text []byte) (marks int) {
	for i, c := range text {
		switch c {
		case ',', ':', '?', '[', '{', '#':
			marks++
		case '-':
			// Some of YAML's line breaks are not ASCII.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= utf8.RuneSelf {
				marks++
			}
		}
	}
	return marks
}

// checkValues refuses an object that is too large to check or to print.
func checkValues(o object) error {
	if countValues(o) > maxObjectValues {
		return fmt.Errorf("too large: the limit is %d values in one object", maxObjectValues)
	}
	return nil
}

func countValues(value any) int {
	count := 1
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			count += countValues(item)
		}
	case object:
		for _, item := range value {
			count += countValues(item)
		}
	}
	return count
}
