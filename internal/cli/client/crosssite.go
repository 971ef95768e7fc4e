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
	"time"

	"github.com/workspace-routing/workspace-routing/internal/web"
)

// isLocal reports whether a request comes from a program or a same-origin page, with a loopback Host that rules out DNS
// rebinding. The sidecar does not check the source of a request that has a token, so the local port has to block other sites.
func isLocal(r *http.Request) bool {
	site, from := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	sameOrigin := (site == "" || site == "none" || site == "same-origin") && (from == "" || from == "http://"+r.Host)
	return sameOrigin && isLoopback((&url.URL{Host: r.Host}).Hostname())
}

var (
	errCrossSite = errors.New("another site's page has tried to use this port")

	requestLine = regexp.MustCompile(`^[A-Za-z-]+ /`)
)

// filteredConn is a connection to a tunnel's local port that rejects HTTP requests from other sites' pages.
// Some databases execute the commands that they find in the body of such a request.
type filteredConn struct {
	*net.TCPConn
	// peeked has what caller has read, which Read has yet to inspect.
	peeked bytes.Buffer
	// rest is nil until the first Read, which inspects the data. Doing so earlier would block protocols where the server starts.
	rest   io.Reader
	report func(error)
}

func (c *filteredConn) Read(data []byte) (int, error) {
	if c.rest != nil {
		return c.rest.Read(data)
	}
	source := io.MultiReader(&c.peeked, c.TCPConn)
	n, err := source.Read(data)
	c.rest = source
	if !requestLine.Match(data[:n]) {
		return n, err
	}
	seen := bytes.NewBuffer(bytes.Clone(data[:n]))
	head := io.MultiReader(bytes.NewReader(data[:n]), io.TeeReader(io.LimitReader(source, http.DefaultMaxHeaderBytes), seen))
	r, err := http.ReadRequest(bufio.NewReader(head))
	crossSite := err == nil && web.IsFromBrowser(r) && !isLocal(r)
	malformed := err != nil && bytes.Contains(seen.Bytes(), []byte(" HTTP/1.1\r\n"))
	if seen.Len() > http.DefaultMaxHeaderBytes || crossSite || malformed {
		c.report(errCrossSite)
		return 0, errCrossSite
	}
	c.rest = io.MultiReader(seen, source)
	return c.rest.Read(data)
}

// peekTime is how long a browser may take to send its request. A protocol in which the server starts sends nothing.
const peekTime = 250 * time.Millisecond

// caller classifies the connection by its first data, so that neither another site's page nor a forgotten tab wakes a workspace.
// It has to be called before Read.
func (c *filteredConn) caller() Caller {
	// These fail only on a closed connection, and the read then fails too.
	_ = c.SetReadDeadline(time.Now().Add(peekTime))
	r, err := http.ReadRequest(bufio.NewReader(io.TeeReader(io.LimitReader(c.TCPConn, http.DefaultMaxHeaderBytes), &c.peeked)))
	_ = c.SetReadDeadline(time.Time{})
	switch {
	case !requestLine.Match(c.peeked.Bytes()):
		return MayReconnect
	case err != nil || web.IsFromBrowser(r) && !isLocal(r):
		return Background
	}
	return callerOf(r)
}
