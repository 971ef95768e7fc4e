package web

import (
	"encoding/binary"
	"strings"
)

// These are from RFC 9113.
const (
	clientPreface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

	frameData         = 0x0
	frameHeaders      = 0x1
	frameReset        = 0x3
	frameContinuation = 0x9

	flagEndStream  = 0x1
	flagEndHeaders = 0x4
)

// preface is how many bytes of clientPreface a connection has sent, or -1 for HTTP/1.1. It is final before a handler runs.
type preface int

func (p preface) isComplete() bool { return int(p) == len(clientPreface) }

// match reports whether data completes the preface. The server reads no further until it has seen all of that.
func (p *preface) match(data []byte) bool {
	if *p < 0 {
		return false
	}
	if len(data) > 0 && strings.HasPrefix(clientPreface[*p:], string(data)) {
		*p += preface(len(data))
	} else {
		*p = -1
	}
	return p.isComplete()
}

// frame is the header of an HTTP/2 frame.
type frame struct {
	kind, flags byte
	stream      uint32
}

func (f frame) endsStream() bool {
	return f.kind == frameReset || (f.kind == frameData || f.kind == frameHeaders) && f.flags&flagEndStream != 0
}

func (f frame) endsHeader() bool {
	return (f.kind == frameHeaders || f.kind == frameContinuation) && f.flags&flagEndHeaders != 0
}

// frameScanner follows the boundaries of the frames in one direction of a connection.
type frameScanner struct {
	head    [9]byte
	filled  int
	current frame
	// payload is the number of bytes that remain of the current frame.
	payload int
	// inHeader is true from the start of a header block to its end.
	inHeader bool
}

// scan calls begin for each frame that begins in the next bytes.
func (s *frameScanner) scan(data []byte, begin func(frame)) {
	for len(data) > 0 {
		if s.filled < len(s.head) {
			n := copy(s.head[s.filled:], data)
			data, s.filled = data[n:], s.filled+n
			if s.filled < len(s.head) {
				return
			}
			s.payload = int(binary.BigEndian.Uint32(s.head[:]) >> 8)
			s.current = frame{kind: s.head[3], flags: s.head[4], stream: binary.BigEndian.Uint32(s.head[5:]) &^ (1 << 31)}
			s.inHeader = s.inHeader || s.current.kind == frameHeaders
			begin(s.current)
		}
		n := min(s.payload, len(data))
		if data, s.payload = data[n:], s.payload-n; s.payload == 0 {
			s.filled, s.inHeader = 0, s.inHeader && !s.current.endsHeader()
		}
	}
}
