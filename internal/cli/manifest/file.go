// Package manifest reads WorkspaceRoutings, devfiles, ConfigMaps and workloads from files, without a cluster.
// Its errors list the problems, one per line, as "file: field: cause".
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// File is the undecoded content of a file.
type File struct {
	Name    string
	Content []byte
}

// Open reads the file at path. It stops reading, and returns an error, at the size limit.
func Open(path string, stdin io.Reader) (File, error) {
	name, reader := "standard input", stdin
	if path != Stdin {
		opened, err := os.Open(path)
		if err != nil {
			return File{}, readError(path, err)
		}
		defer func() { _ = opened.Close() }()
		name, reader = path, opened
	}
	content, err := io.ReadAll(io.LimitReader(reader, maxFileSize+1))
	if err != nil {
		return File{}, readError(name, err)
	}
	if len(content) > maxFileSize {
		return File{}, fmt.Errorf("%s: too large: the limit is %d MiB", name, maxFileSize>>20)
	}
	return File{Name: name, Content: content}, nil
}

func readError(name string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// text returns the content as UTF-8 without byte order marks.
func (f File) text() ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), f.Content)
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d: not UTF-8 text; save the file as UTF-8", number)
		}
	}
	// Concatenated files can have byte order marks in the middle.
	return bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n")), nil
}
