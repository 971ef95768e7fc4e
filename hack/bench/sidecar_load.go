package main

// The client and the app share the machine with the proxy, and what they take narrows the gap between any two proxies.
// So both write bytes that were made beforehand, and read no more than they have to check.

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

var (
	answerBody   = []byte(strings.Repeat("0123456789abcdef", 64))
	errNotTheApp = errors.New("the answer is not the app's")
)

// cannedApp gives one answer to every request but those of browserTraffics. A request must have no body.
type cannedApp struct {
	address     *net.TCPAddr
	connections atomic.Int64
}

func startApp(ctx context.Context) (*cannedApp, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	app := &cannedApp{address: listener.Addr().(*net.TCPAddr)}
	answer := fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nDate: %s\r\nContent-Length: %d\r\n\r\n%s",
		time.Now().UTC().Format(http.TimeFormat), len(answerBody), answerBody)
	pages := pageAnswers()
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			app.connections.Add(1)
			go answerAll(connection, answer, pages)
		}
	}()
	return app, nil
}

func (a *cannedApp) url() string { return "http://" + a.address.String() }

func answerAll(connection net.Conn, answer []byte, pages map[string][]byte) {
	defer connection.Close()
	for in := bufio.NewReaderSize(connection, 8<<10); ; {
		line, err := in.ReadSlice('\n')
		path, _, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("GET ")), []byte(" "))
		reply, isSocket := pages[string(path)], string(path) == socketPath
		switch {
		case err != nil || skipHeader(in) != nil:
			return
		case isSocket:
			acceptAndEcho(connection)
			return
		case reply == nil:
			reply = answer
		}
		if _, err := connection.Write(reply); err != nil {
			return
		}
	}
}

func skipHeader(in *bufio.Reader) error {
	for {
		if line, err := in.ReadSlice('\n'); err != nil || string(line) == "\r\n" {
			return err
		}
	}
}

func cookieHeader(cookies []*http.Cookie) http.Header {
	request := http.Request{Header: http.Header{}}
	for _, cookie := range cookies {
		request.AddCookie(cookie)
	}
	return request.Header
}

// load has each worker ask again and again on a connection of its own, as a page's script would. It returns the number of answers.
func load(ctx context.Context, address, origin string, credential http.Header, duration time.Duration) (float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, origin+"/data", nil)
	if err != nil {
		return 0, err
	}
	request.Header = http.Header{
		"User-Agent": {"Mozilla/5.0"}, "Accept": {"*/*"}, "Accept-Encoding": {"gzip"}, "Referer": {origin + "/"},
		"Sec-Fetch-Site": {"same-origin"}, "Sec-Fetch-Mode": {"cors"}, "Sec-Fetch-Dest": {"empty"},
	}
	maps.Copy(request.Header, credential)
	var wire bytes.Buffer
	if err := request.Write(&wire); err != nil {
		return 0, err
	}

	var answers atomic.Int64
	end := time.Now().Add(duration)
	err = parallel(ctx, workers, func(int) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		defer connection.Close()
		if err := connection.SetDeadline(end.Add(time.Minute)); err != nil {
			return err
		}
		for in := bufio.NewReader(connection); time.Now().Before(end) && ctx.Err() == nil; answers.Add(1) {
			if _, err := connection.Write(wire.Bytes()); err != nil {
				return err
			}
			if err := readAnswer(in); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	return float64(answers.Load()), err
}

// readAnswer checks the status and the body.
func readAnswer(in *bufio.Reader) error {
	status, err := in.ReadSlice('\n')
	if err != nil {
		return err
	}
	if string(status) != "HTTP/1.1 200 OK\r\n" {
		return fmt.Errorf("%w: %q", errNotTheApp, status)
	}
	if err := skipHeader(in); err != nil {
		return err
	}
	body, err := in.Peek(len(answerBody))
	if err != nil {
		return err
	}
	if !bytes.Equal(body, answerBody) {
		return fmt.Errorf("%w: %.80q", errNotTheApp, body)
	}
	_, err = in.Discard(len(body))
	return err
}
