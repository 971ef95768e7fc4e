package manifest

import (
	"fmt"
	"unicode/utf8"
)

// These limits keep the program under 256 MiB. Limiting the file's size is not enough, because the parsers and the validator use
// hundreds of bytes for each value, and each error message repeats its field's path. docs/render.md lists the limits.
const (
	// maxFileSize equals the largest request that the API server accepts, so that any valid resource fits.
	maxFileSize        = 3 << 20
	maxTextWithAliases = 2 * maxFileSize
	maxYAMLIndicators  = 300_000
	maxFileValues      = 200_000
	maxFileResources   = 10_000
	maxDepth           = 100
	maxKeyPathSize     = 1024
	maxResourceValues  = 50_000
	// maxRoutingSize is the largest object that etcd stores by default.
	maxRoutingSize = 1536 << 10
)

var errTooDeep = fmt.Errorf("too deep: the limit is %d levels of nesting", maxDepth)

// position is a value's depth in its document, and the total length of the keys that lead to the value.
type position struct{ depth, pathSize int }

func (p position) under(key string) position { return position{p.depth + 1, p.pathSize + len(key)} }

// budget counts the values of a file while a parser visits them, so that parsing stops as soon as a limit is exceeded.
type budget struct{ values, size int }

// spend counts one scalar, list or mapping. textSize is the length of its key, plus that of its text if it is a scalar.
func (b *budget) spend(at position, textSize int) error {
	b.values++
	b.size += textSize
	switch {
	case at.depth > maxDepth:
		return errTooDeep
	case at.pathSize > maxKeyPathSize:
		return fmt.Errorf("too long: the limit is %d bytes for a key together with the keys above it", maxKeyPathSize)
	case b.values > maxFileValues:
		return fmt.Errorf("too large: the limit is %d values in a file, with aliases expanded", maxFileValues)
	case b.size > maxTextWithAliases:
		return fmt.Errorf("too large: the limit is %d MiB of text in a file, with aliases expanded", maxTextWithAliases>>20)
	}
	return nil
}

// countIndicators estimates the size of the tree that a YAML parser builds before its values can be counted.
// Every comment, list item and key-value pair needs at least one of these indicator characters.
func countIndicators(text []byte) (count int) {
	for i, c := range text {
		switch c {
		case ',', ':', '?', '[', '{', '#':
			count++
		case '-':
			// A dash is an indicator only before white space. Any byte that is not ASCII may begin one of YAML's line breaks.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] >= utf8.RuneSelf {
				count++
			}
		}
	}
	return count
}

// checkValues refuses a Kubernetes resource that would take too much memory to validate against the schema or to print.
func checkValues(o object) error {
	if countValues(o) > maxResourceValues {
		return fmt.Errorf("too large: the limit is %d values in one object", maxResourceValues)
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
