package manifest

import (
	"fmt"
	"unicode/utf8"
)

// These limits keep the program under 256 MiB, which the file's size alone does not: the libraries use hundreds of bytes
// for each value, and each error message repeats the path of its field. docs/render.md lists the limits.
const (
	// maxFileSize is the largest request that the API server accepts.
	maxFileSize       = 3 << 20
	maxExpandedSize   = 2 * maxFileSize
	maxYAMLIndicators = 300_000
	maxFileValues     = 200_000
	maxFileObjects    = 10_000
	maxDepth          = 100
	maxPathSize       = 1024
	maxObjectValues   = 50_000
	// maxRoutingSize is the largest object that etcd stores by default.
	maxRoutingSize = 1536 << 10
)

var errTooDeep = fmt.Errorf("too deep: the limit is %d levels of nesting", maxDepth)

// position is a value's depth in its document, and the total length of the keys that lead to the value.
type position struct{ depth, pathSize int }

func (p position) under(key string) position { return position{p.depth + 1, p.pathSize + len(key)} }

// budget counts the values of a file while a parser visits them, so that parsing stops as soon as a limit is exceeded.
type budget struct{ values, size int }

// spend counts one scalar, list or object. textSize includes the length of the value's key.
func (b *budget) spend(at position, textSize int) error {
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

// countIndicators estimates the size of the tree that a YAML parser builds before its values can be counted.
// Every comment, value, and key with its value needs one of these indicator characters.
func countIndicators(text []byte) (count int) {
	for i, c := range text {
		switch c {
		case ',', ':', '?', '[', '{', '#':
			count++
		case '-':
			// Some of YAML's line breaks are not ASCII.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= utf8.RuneSelf {
				count++
			}
		}
	}
	return count
}

// checkValues refuses an object that would take too much memory to validate against the schema or to print.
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
