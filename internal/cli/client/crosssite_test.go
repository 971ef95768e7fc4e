package client

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"
)

func TestAPageCannotWriteIntoATunnel(t *testing.T) {
	listener, err := Listen(t.Context(), "0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	const post = "POST / HTTP/1.1\r\nHost: 127.0.0.1:6379\r\n"
	for sent, passes := range map[string]bool{
		"SSH-2.0-OpenSSH\r\n":                                                         true,
		"GET /key\r\nSET a b\r\n":                                                     true,
		post + "User-Agent: curl\r\n\r\nquery":                                        true,
		"GET / HTTP/1.1\r\nHost: docker\r\n\r\n":                                      true,
		post + "Origin: http://127.0.0.1:6379\r\n\r\n":                                true,
		post + "Origin: https://other.example\r\n\r\nFLUSHALL\r\n":                    false,
		post + "Sec-Fetch-Site: cross-site\r\n\r\n":                                   false,
		"GET / HTTP/1.1\r\nHost: rebound.example\r\nUser-Agent: Mozilla/5.0\r\n\r\n":  false,
		"POST /%zz HTTP/1.1\r\nOrigin: https://other.example\r\n\r\n":                 false,
		"POST /" + strings.Repeat("x", 100<<10) + " HTTP/1.1\r\nOrigin: null\r\n\r\n": false,
		"POST /" + strings.Repeat("x", 2<<20):                                         false,
	} {
		for _, isAsleep := range []bool{false, true} {
			go func() {
				if program, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String()); err == nil {
					_, _ = io.WriteString(program, sent)
					program.Close()
				}
			}()
			connection, err := listener.Accept()
			if err != nil {
				t.Fatal(err)
			}
			filtered := &filteredConn{TCPConn: connection.(*net.TCPConn), report: func(error) {}}
			if isAsleep {
				filtered.caller()
			}
			got, err := io.ReadAll(filtered)
			connection.Close()
			if passes && (err != nil || string(got) != sent) || !passes && (!errors.Is(err, errCrossSite) || len(got) > 0) {
				t.Errorf("%.60q, asleep %t: got %.60q, %v", sent, isAsleep, got, err)
			}
		}
	}
}
