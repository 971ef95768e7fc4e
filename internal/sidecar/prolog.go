package sidecar

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"golang.org/x/net/html"
)

// maxPrologToken limits the bytes that are held back while one tag or comment is incomplete.
const maxPrologToken = 32 << 10

// skipProlog returns how many of a document's next bytes have to precede the script, and whether the script's place is after those.
// If it is not, more bytes are needed. The script follows the doctype, which decides on standards mode, and the leading <meta> tags,
// since a charset has to come early. It precedes everything else, and so any <base>, script or content security policy.
func skipProlog(data []byte) (skipped int, isFound bool) {
	source := &exhaustible{Reader: bytes.NewReader(data)}
	for tokens := html.NewTokenizer(source); ; skipped += len(tokens.Raw()) {
		switch kind := tokens.Next(); {
		case kind == html.TextToken:
			// Text may be all that has come for a while, and a last < may become a tag.
			if text := bytes.TrimLeft(tokens.Raw(), " \t\n\f\r"); len(text) > 0 {
				return skipped, string(text) != "<"
			}
		case source.isExhausted:
			return skipped, false
		case kind == html.CommentToken || kind == html.DoctypeToken:
		case kind == html.EndTagToken || !isPrologTag(tokens):
			return skipped, true
		}
	}
}

func isPrologTag(tokens *html.Tokenizer) bool {
	name, hasMore := tokens.TagName()
	if string(name) != "meta" {
		return string(name) == "html" || string(name) == "head"
	}
	for hasMore {
		var key, value []byte
		if key, value, hasMore = tokens.TagAttr(); string(key) == "http-equiv" && strings.EqualFold(string(value), cspHeader) {
			return false
		}
	}
	return true
}

// exhaustible notes that its reader has wanted more than there is. The tokenizer takes an incomplete comment for a whole one.
type exhaustible struct {
	io.Reader
	isExhausted bool
}

func (e *exhaustible) Read(data []byte) (int, error) {
	n, err := e.Reader.Read(data)
	e.isExhausted = err != nil
	return n, err
}

// scriptInserter streams a document with scriptTag added exactly once, so that the new length is known in advance.
type scriptInserter struct {
	source io.Reader
	// ready is the next output. held is the start of a token whose end has not come yet.
	ready, held []byte
	isInserted  bool
	// isPostponed means that a token was too long, and the script goes at the end.
	isPostponed bool
	err         error
}

var utf8BOM = []byte("\xef\xbb\xbf")

// insertScript takes a document's first bytes, which include any byte order mark, and a reader of the rest.
func insertScript(first []byte, rest io.Reader) io.Reader {
	in := &scriptInserter{source: rest}
	first, hasBOM := bytes.CutPrefix(first, utf8BOM)
	if hasBOM {
		in.ready = append(in.ready, utf8BOM...)
	}
	in.take(first)
	return in
}

func (in *scriptInserter) Read(data []byte) (n int, _ error) {
	for len(in.ready) == 0 && in.err == nil {
		if in.isInserted {
			return in.source.Read(data)
		}
		n, in.err = in.source.Read(data)
		in.take(data[:n])
	}
	if len(in.ready) == 0 {
		return 0, in.err
	}
	n = copy(data, in.ready)
	if in.ready = in.ready[n:]; len(in.ready) == 0 {
		in.ready = nil
	}
	return n, nil
}

func (in *scriptInserter) take(data []byte) {
	in.held = append(in.held, data...)
	skipped, isFound := len(in.held), false
	if !in.isPostponed {
		skipped, isFound = skipProlog(in.held)
	}
	if !isFound && len(in.held)-skipped > maxPrologToken {
		skipped, in.isPostponed = len(in.held), true
	}
	in.ready, in.held = append(in.ready, in.held[:skipped]...), in.held[skipped:]
	if isFound || errors.Is(in.err, io.EOF) {
		in.ready, in.held, in.isInserted = append(append(in.ready, scriptTag...), in.held...), nil, true
	}
}
