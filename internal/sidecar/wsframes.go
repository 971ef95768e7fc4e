package sidecar

import "encoding/binary"

// frameScanner follows the frames in one direction of a WebSocket (RFC 6455, section 5.2), to tell messages from pings and pongs.
// It holds no payload, since the sidecar relays the bytes as they come.
type frameScanner struct {
	header [14]byte
	filled int
	// payload is the number of bytes that remain of the current frame.
	payload   uint64
	isControl bool
}

// hasData reports whether the next bytes of the stream include a part of a message.
func (s *frameScanner) hasData(next []byte) (found bool) {
	for len(next) > 0 {
		if s.payload > 0 {
			n := min(s.payload, uint64(len(next)))
			next, s.payload = next[n:], s.payload-n
		} else {
			s.addToHeader(next[0])
			next = next[1:]
		}
		found = found || !s.isControl
	}
	return found
}

func (s *frameScanner) addToHeader(b byte) {
	const controlBit, maskBit, length16, length64 = 0x08, 0x80, 126, 127
	s.header[s.filled] = b
	s.filled++
	s.isControl = s.header[0]&controlBit != 0
	if s.filled < 2 {
		return
	}
	size, length := 2, uint64(s.header[1]&^maskBit)
	switch length {
	case length16:
		size, length = 4, uint64(binary.BigEndian.Uint16(s.header[2:]))
	case length64:
		size, length = 10, binary.BigEndian.Uint64(s.header[2:])
	}
	if s.header[1]&maskBit != 0 {
		size += 4
	}
	if s.filled == size {
		s.filled, s.payload = 0, length
	}
}
