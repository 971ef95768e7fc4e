package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

const (
	floodClients = 1000
	// unreadDownloads is the one flood whose clients do not read.
	unreadDownloads = "guest's unread downloads"
)

// strangersRequests returns, by name, what a client with no login sends on each of its connections.
func strangersRequests(origin string) map[string][]byte {
	post := head(http.MethodPost, origin, access.TokenPath) + "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 9000\r\n"
	var shortFields strings.Builder
	for i := range 10000 {
		fmt.Fprintf(&shortFields, "%x:\n", i)
	}
	return map[string][]byte{
		"silence":         nil,
		"900 kB header":   []byte(post + padding(900_000) + "\r\nunfinished"),
		"unfinished body": []byte(post + padding(60_000) + "\r\nunfinished"),
		"10,000 fields":   []byte(post + shortFields.String()),
		"h2c streams":     unfinishedStreams(origin),
	}
}

func padding(size int) string { return "X-Padding: " + strings.Repeat("x", size) + "\r\n" }

// unfinishedStreams opens as many streams as a connection takes. Compression makes each 60 kB of cookies a few bytes.
func unfinishedStreams(origin string) []byte {
	wire, block := bytes.NewBufferString(http2.ClientPreface), new(bytes.Buffer)
	frames, encoder := http2.NewFramer(wire, nil), hpack.NewEncoder(block)
	fields := append([]hpack.HeaderField{
		{Name: ":method", Value: http.MethodPost}, {Name: ":scheme", Value: "http"}, {Name: ":path", Value: access.TokenPath},
		{Name: ":authority", Value: strings.TrimPrefix(origin, "https://")}, {Name: "content-type", Value: "application/x-www-form-urlencoded"},
	}, slices.Repeat([]hpack.HeaderField{{Name: "cookie", Value: "a=" + strings.Repeat("x", 3000)}}, 20)...)
	// Writing to memory cannot fail.
	_ = frames.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: 0})
	for i := range uint32(250) {
		block.Reset()
		for _, field := range fields {
			_ = encoder.WriteField(field)
		}
		_ = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: 2*i + 1, BlockFragment: block.Bytes(), EndHeaders: true})
	}
	return wire.Bytes()
}

// flood has strangers and then a guest send all they can to a sidecar, while its owner keeps logging in.
func flood(ctx context.Context, s samples) error {
	for _, name := range append(slices.Sorted(maps.Keys(strangersRequests(workspaceOrigin))), "guest's streams", "guest's WebSockets", unreadDownloads) {
		err := inWorkspace(ctx, func(ctx context.Context, ws workspace) error {
			token, err := ws.token(guest, workspaceOrigin)
			if err != nil {
				return err
			}
			asGuest := head(http.MethodGet, workspaceOrigin, streamPath) + access.TokenHeader + ": " + token + "\r\n" + padding(60_000)
			requests := strangersRequests(workspaceOrigin)
			requests["guest's streams"], requests["guest's WebSockets"] = []byte(asGuest+"\r\n"), []byte(asGuest+upgradeFields+"\r\n"+padding(usedBytes))
			requests[unreadDownloads] = []byte(head(http.MethodGet, workspaceOrigin, downloadPath) + access.TokenHeader + ": " + token + "\r\n\r\n")
			return measureFlood(ctx, s, "flood: "+name, ws.address, ws.pid, requests[name], func() error {
				_, err := logIn(ctx, ws.address)
				return err
			})
		})
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// loginFlood has strangers, and then one session, send all they can to the login service, while a person keeps logging in through the router.
func loginFlood(ctx context.Context, s samples) error {
	return inLab(ctx, localcluster.Options{}, func(ctx context.Context, l *lab) error {
		return l.asSite(ctx, func(at *site) error {
			direct, err := url.Parse(at.config["oidc.keys_url"])
			if err != nil {
				return err
			}
			session, err := at.sessionAt(ctx, at.loginURL+"/")
			if err != nil {
				return err
			}
			requests := strangersRequests(at.loginURL)
			requests["home pages"] = []byte(head(http.MethodGet, at.loginURL, "/") +
				"Accept: text/html\r\nConnection: close\r\nCookie: " + session.Get("Cookie") + "\r\n\r\n")
			for _, name := range slices.Sorted(maps.Keys(requests)) {
				if err := measureFlood(ctx, s, "loginflood: "+name, direct.Host, at.login.PID(), requests[name], func() error {
					_, err := at.browserOf(ctx, at.shop.Status.ExposedEndpoints["tools"][0].URL, owner)
					return err
				}); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
			return nil
		})
	})
}

// measureFlood has each client send a request, wait until the server closes the connection, and start again.
func measureFlood(ctx context.Context, s samples, name, address string, pid int, request []byte, logIn func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	var clients sync.WaitGroup
	for range floodClients {
		clients.Go(func() {
			for ctx.Err() == nil {
				if connection, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
					stop := context.AfterFunc(ctx, func() { _ = connection.Close() })
					_, _ = connection.Write(request)
					if strings.HasSuffix(name, unreadDownloads) {
						<-ctx.Done()
					}
					_, _ = io.Copy(io.Discard, connection)
					stop()
					_ = connection.Close()
				}
			}
		})
	}
	var queued float64
	var seconds []float64
	var failures []error
	for end := time.Now().Add(*loadTime); time.Now().Before(end) && ctx.Err() == nil; {
		time.Sleep(100 * time.Millisecond)
		start := time.Now()
		if err := logIn(); err != nil {
			failures = append(failures, err)
		}
		seconds = append(seconds, time.Since(start).Seconds())
		queued = max(queued, queuedMiB(pid))
	}
	cancel()
	clients.Wait()
	if len(failures) > 0 {
		fmt.Printf("%s: a login failed: %v\n", name, cmp.Or(errors.Unwrap(failures[0]), failures[0]))
	}
	_, peak, err := usage(pid)
	if len(seconds) == 0 {
		return errors.New("no login was tried")
	}
	s.add(name+", peak MiB", peak)
	s.add(name+", MiB in its sockets", queued)
	s.add(name+", % of logins that fail", 100*float64(len(failures))/float64(len(seconds)))
	s.add(name+", s for a login", median(seconds))
	return err
}

// queuedMiB returns the data in the kernel's queues of a process's IPv4 sockets, which counts towards a container's memory.
func queuedMiB(pid int) float64 {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	owned := map[string]bool{}
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		owned[target] = true
	}
	table, _ := os.ReadFile("/proc/net/tcp")
	total := 0
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 9 && owned["socket:["+fields[9]+"]"] {
			var toSend, toRead int
			_, _ = fmt.Sscanf(fields[4], "%x:%x", &toSend, &toRead)
			total += toSend + toRead
		}
	}
	return float64(total) / (1 << 20)
}
