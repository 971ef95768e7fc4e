package client

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// The sidecar takes a token for its holder's wish. So it is for us to keep other sites' pages away from a local port.

// isLocal reports whether a request comes from a program, or from a page that we have served under a name that cannot be rebound.
func isLocal(r *http.Request) bool {
	site, from := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	isOwn := (site == "" || site == "none" || site == "same-origin") && (from == "" || from == "http://"+r.Host)
	return isOwn && isLoopback((&url.URL{Host: r.Host}).Hostname())
}

var (
	errPage = errors.New("another site's page has tried to use this port")

	requestLine = regexp.MustCompile(`^[A-Za-z-]+ /`)
)

// screened is a connection to a tunnel's port. Some databases obey what they find in the body of a page's request.
type screened struct {
	*net.TCPConn
	// rest is nil until the first bytes have passed. They are looked at only when they come, since a server may speak first.
	rest   io.Reader
	report func(error)
}

func (s *screened) Read(data []byte) (int, error) {
	if s.rest != nil {
		return s.rest.Read(data)
	}
	n, err := s.TCPConn.Read(data)
	if s.rest = s.TCPConn; !requestLine.Match(data[:n]) {
		return n, err
	}
	seen := bytes.NewBuffer(bytes.Clone(data[:n]))
	head := io.MultiReader(bytes.NewReader(data[:n]), io.TeeReader(io.LimitReader(s.TCPConn, http.DefaultMaxHeaderBytes), seen))
	r, err := http.ReadRequest(bufio.NewReader(head))
	if seen.Len() > http.DefaultMaxHeaderBytes || err == nil && isBrowser(r) && !isLocal(r) || err != nil && bytes.Contains(seen.Bytes(), []byte(" HTTP/1.1\r\n")) {
		s.report(errPage)
		return 0, errPage
	}
	s.rest = io.MultiReader(seen, s.TCPConn)
	return s.rest.Read(data)
}

func isBrowser(r *http.Request) bool {
	return r.Header.Get("Origin") != "" || r.Header.Get("Sec-Fetch-Site") != "" || strings.HasPrefix(r.UserAgent(), "Mozilla/")
}
