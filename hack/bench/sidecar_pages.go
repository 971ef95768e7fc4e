package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

const pagePath, compressedPagePath, socketPath = "/page", "/compressed-page", "/socket"

// pageBody is a page of 16 KiB.
var pageBody = func() []byte {
	page := []byte(`<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Orders</title></head><body><table>`)
	for i := 0; len(page) < 16<<10; i++ {
		page = fmt.Appendf(page, `<tr><td><a href="/orders/%d">Order %[1]d</a></td><td class="price">%d</td></tr>`, i, i*i*7919%10007)
	}
	return page
}()

// pageAnswers returns the app's responses for the pages, by path.
func pageAnswers() map[string][]byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(pageBody) // Writing to memory cannot fail.
	_ = writer.Close()
	const format = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nETag: \"1\"\r\n%sContent-Length: %d\r\n\r\n%s"
	return map[string][]byte{
		pagePath:           fmt.Appendf(nil, format, "", len(pageBody), pageBody),
		compressedPagePath: fmt.Appendf(nil, format, "Content-Encoding: gzip\r\n", compressed.Len(), compressed.Bytes()),
	}
}

// browserTraffic is a kind of a browser's traffic. start begins it on a connection, and returns a function that does one exchange.
type browserTraffic struct {
	name  string
	start func(connection net.Conn, cookie string, wantsScript bool) (exchange func() error, _ error)
}

var browserTraffics = []browserTraffic{
	{"page", navigations(pagePath)}, {"compressed page", navigations(compressedPagePath)}, {"WebSocket message", webSocketMessages},
}

func navigations(path string) func(net.Conn, string, bool) (func() error, error) {
	return func(connection net.Conn, cookie string, wantsScript bool) (func() error, error) {
		request := head(http.MethodGet, workspaceOrigin, path) + "Cookie: " + cookie + "\r\nAccept: text/html\r\nAccept-Encoding: gzip, br\r\n" +
			"Sec-Fetch-Site: same-origin\r\nSec-Fetch-Mode: navigate\r\nSec-Fetch-Dest: document\r\n\r\n"
		in, isChecked := bufio.NewReaderSize(connection, 32<<10), false
		return func() error {
			if _, err := io.WriteString(connection, request); err != nil {
				return err
			}
			response, err := http.ReadResponse(in, nil)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("%w: %s", errNotTheApp, response.Status)
			}
			// Decompressing every page would take the client as long as the proxy.
			if !isChecked {
				isChecked = true
				return checkPage(response, wantsScript)
			}
			_, err = io.Copy(io.Discard, response.Body)
			return err
		}, nil
	}
}

func checkPage(response *http.Response, wantsScript bool) (err error) {
	var body io.Reader = response.Body
	if response.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return err
		}
	}
	page, err := io.ReadAll(body)
	if err == nil && (!bytes.HasSuffix(page, pageBody[100:]) || bytes.Contains(page, []byte("<script")) != wantsScript) {
		return fmt.Errorf("%w: %.300q", errNotTheApp, page)
	}
	return err
}

func webSocketMessages(connection net.Conn, cookie string, _ bool) (func() error, error) {
	fmt.Fprintf(connection, "%s%sOrigin: %s\r\nCookie: %s\r\n\r\n", head(http.MethodGet, workspaceOrigin, socketPath), upgradeFields, workspaceOrigin, cookie)
	in := bufio.NewReader(connection)
	if status, err := in.ReadString('\n'); err != nil || !strings.HasPrefix(status, "HTTP/1.1 101") {
		return nil, errors.Join(fmt.Errorf("%w: %q", errNotTheApp, status), err)
	}
	frame := append([]byte("\x81\xc0mask"), answerBody[:64]...)
	echo := make([]byte, len(frame))
	return func() error {
		_, writeErr := connection.Write(frame)
		if _, err := io.ReadFull(in, echo); err != nil || writeErr != nil || !bytes.Equal(echo, frame) {
			return errors.Join(errNotTheApp, writeErr, err)
		}
		return nil
	}, skipHeader(in)
}

// load returns the number of exchanges that all workers do in a period.
func (t browserTraffic) load(ctx context.Context, address, cookie string, wantsScript bool, period time.Duration) (float64, error) {
	var exchanges atomic.Int64
	end := time.Now().Add(period)
	err := parallel(ctx, workers, func(int) error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		defer connection.Close()
		_ = connection.SetDeadline(end.Add(time.Minute))
		exchange, err := t.start(connection, cookie, wantsScript)
		for ; err == nil && time.Now().Before(end) && ctx.Err() == nil; exchanges.Add(1) {
			err = exchange()
		}
		return errors.Join(err, ctx.Err())
	})
	return float64(exchanges.Load()), err
}

// reportAsScript tells a sidecar that the browser runs its script, so that the browser's traffic is handled as a watched page's.
func reportAsScript(ctx context.Context, address string, cookies []*http.Cookie) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/.workspace-routing/activity", strings.NewReader(`{"page": "/"}`))
	if err != nil {
		return err
	}
	request.Host, request.Header = strings.TrimPrefix(workspaceOrigin, "https://"), cookieHeader(cookies)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.Header.Get("Content-Type") != "application/json" {
		return errors.New("the script's report got " + response.Status)
	}
	return nil
}

func (c contender) measureBrowser(ctx context.Context, s samples, address string, pid int, cookies []*http.Cookie) error {
	for _, traffic := range browserTraffics {
		before, _, beforeErr := usage(pid)
		start := time.Now()
		count, err := traffic.load(ctx, address, cookieHeader(cookies).Get("Cookie"), c.maySleep, *loadTime/2)
		seconds := time.Since(start).Seconds()
		after, _, afterErr := usage(pid)
		if err := errors.Join(beforeErr, err, afterErr); err != nil {
			return fmt.Errorf("%s: %w", traffic.name, err)
		}
		s.add("sidecar: "+traffic.name+"s/s"+c.suffix, count/seconds)
		s.add("sidecar: CPU, µs for each "+traffic.name+c.suffix, (after-before)*1e6/count)
	}
	return nil
}
