package web

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const patience = time.Minute

// testServer has these paths: /owner is admitted and echoes its body, /read reads its body, /endless writes without
// end, /page writes a little, and /slow waits for proceed, for a PUT after its body.
// Any other path gets an empty 200.
type testServer struct {
	*testing.T
	address string
	// entered and failed receive the path of a handler that has begun to wait, and of one that was cut off.
	entered, failed chan string
	proceed         chan struct{}
}

func serveWith(t *testing.T, l limits) *testServer { return serveHandler(t, l, nil) }

// serveHandler serves the testServer's own paths if handler is nil.
func serveHandler(t *testing.T, l limits, handler http.Handler) *testServer {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	s := &testServer{T: t, entered: make(chan string, 1000), failed: make(chan string, 1000), proceed: make(chan struct{})}
	s.check(err)
	s.address = listener.Addr().String()
	if handler == nil {
		handler = s
	}
	go func() { _ = l.serve(t.Context(), listener, handler) }()
	return s
}

func (s *testServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var err error
	switch controller := http.NewResponseController(w); r.URL.Path {
	case "/owner":
		Admit(w, r)
		_ = controller.EnableFullDuplex()
		for n, data := 0, make([]byte, 100); err == nil && controller.Flush() == nil; {
			n, err = r.Body.Read(data)
			_, _ = w.Write(data[:n])
		}
		return
	case "/read":
		s.entered <- r.URL.Path
		_, err = io.Copy(io.Discard, r.Body)
	case "/endless":
		for data := make([]byte, 64<<10); err == nil; {
			_, err = w.Write(data)
		}
	case "/page":
		fmt.Fprint(w, "short")
	case "/slow":
		if r.Method == http.MethodPut {
			_, _ = io.Copy(io.Discard, r.Body)
		}
		s.entered <- r.URL.Path
		select {
		case <-s.proceed:
		case <-r.Context().Done():
			err = r.Context().Err()
		}
	}
	if err != nil {
		s.failed <- r.URL.Path
	}
}

func (s *testServer) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *testServer) await(events chan string, want string) {
	s.Helper()
	select {
	case got := <-events:
		if got != want {
			s.Fatalf("got %s, want %s", got, want)
		}
	case <-time.After(patience):
		s.Fatalf("nothing has happened to %s", want)
	}
}

// send writes to a new connection. The server may close it meanwhile.
func (s *testServer) send(text string) net.Conn {
	s.Helper()
	connection, err := new(net.Dialer).DialContext(s.Context(), "tcp", s.address)
	s.check(err)
	s.Cleanup(func() { connection.Close() })
	s.check(connection.SetDeadline(time.Now().Add(patience)))
	_, _ = io.WriteString(connection, text)
	return connection
}

func (s *testServer) wantStatus(connection net.Conn, want int) {
	s.Helper()
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	s.check(err)
	defer response.Body.Close()
	if response.StatusCode != want {
		s.Errorf("got %s, want %d", response.Status, want)
	}
}

func (s *testServer) wantClosed(connection net.Conn) {
	s.Helper()
	if _, err := io.Copy(io.Discard, connection); os.IsTimeout(err) {
		s.Fatal("the connection is still open")
	}
}

// client has one connection if it speaks h2c, as a router does.
func (s *testServer) client(h2c bool) *http.Client {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetHTTP1(!h2c)
	transport.Protocols.SetUnencryptedHTTP2(h2c)
	s.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: patience}
}

// startUpload begins an admitted request. The result checks that its body and its response still flow.
func (s *testServer) startUpload(client *http.Client) (stillFlows func()) {
	s.Helper()
	body, upload := io.Pipe()
	response, err := client.Post("http://"+s.address+"/owner", "", body)
	s.check(err)
	s.Cleanup(func() { _, _ = upload.Close(), response.Body.Close() })
	return func() {
		s.Helper()
		go func() { _, _ = io.WriteString(upload, "more") }()
		echo := make([]byte, 4)
		if _, err := io.ReadFull(response.Body, echo); err != nil || string(echo) != "more" {
			s.Errorf("the admitted request got %q, %v", echo, err)
		}
	}
}

// stall begins an anonymous request whose body never comes.
func (s *testServer) stall(client *http.Client) {
	body, never := io.Pipe()
	s.Cleanup(func() { never.Close() })
	go func() {
		if response, err := client.Post("http://"+s.address+"/read", "", body); err == nil {
			response.Body.Close()
		}
	}()
}

func request(method, path string, fields ...string) string {
	return method + " " + path + " HTTP/1.1\r\nHost: app\r\n" + strings.Join(append(fields, ""), "\r\n")
}

// h2cRequest returns a connection's first bytes, with a window for the response and a request whose body never comes.
func h2cRequest(path string, window uint32, endHeader bool, cookies ...string) string {
	wire, block := bytes.NewBufferString(http2.ClientPreface), new(bytes.Buffer)
	frames, encoder := http2.NewFramer(wire, nil), hpack.NewEncoder(block)
	for _, field := range [][2]string{{":method", "POST"}, {":scheme", "http"}, {":authority", "app"}, {":path", path}} {
		_ = encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]})
	}
	for _, cookie := range cookies {
		_ = encoder.WriteField(hpack.HeaderField{Name: "cookie", Value: cookie})
	}
	_ = frames.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: window})
	_ = frames.WriteWindowUpdate(0, 1<<30)
	_ = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block.Bytes(), EndHeaders: endHeader})
	return wire.String()
}

func (s *testServer) wantH2CStatus(connection net.Conn, want string) {
	s.Helper()
	frames := http2.NewFramer(nil, connection)
	frames.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	for {
		frame, err := frames.ReadFrame()
		s.check(err)
		if header, ok := frame.(*http2.MetaHeadersFrame); ok {
			if got := header.PseudoValue("status"); got != want {
				s.Errorf("got %s, want %s", got, want)
			}
			return
		}
	}
}

func TestTheSizeOfAHeaderIsLimited(t *testing.T) {
	s := serveWith(t, defaultLimits)
	cookies := func(kB int) []string { return slices.Repeat([]string{"a=" + strings.Repeat("x", 998)}, kB) }
	for kB, want := range map[int]int{32: 200, 60: 200, 80: 431, 900: 431} {
		s.wantStatus(s.send(request("GET", "/", "Cookie: "+strings.Join(cookies(kB), "; "), "")), want)
		s.wantH2CStatus(s.send(h2cRequest("/", 1<<16, true, cookies(kB)...)), fmt.Sprint(want))
	}
}

func TestOnlyAnAdmittedRequestMayTakeLong(t *testing.T) {
	t.Parallel()
	s := serveWith(t, limits{read: 2 * time.Second, write: 2 * time.Second, memory: AnonymousMemory})
	router := s.client(true)
	overHTTP1, overH2C := s.startUpload(s.client(false)), s.startUpload(router)
	unfinishedHeaders := []net.Conn{s.send(""), s.send(request("GET", "/")), s.send(h2cRequest("/", 0, false))}
	s.stall(router)
	stalled := map[string][]string{
		"/read": {request("POST", "/read", "Content-Length: 10", ""), h2cRequest("/read", 1<<16, true)},
		// The first HTTP/2 client grants no window, and the second does not read its socket.
		"/endless": {request("GET", "/endless", ""), h2cRequest("/endless", 0, true), h2cRequest("/endless", 1<<30, true)},
	}
	waiting := map[string]int{"/read": 1}
	for path, requests := range stalled {
		for _, text := range requests {
			s.send(text)
			waiting[path]++
		}
	}
	for _, connection := range unfinishedHeaders {
		s.wantClosed(connection)
	}
	for waiting["/read"] > 0 || waiting["/endless"] > 0 {
		select {
		case path := <-s.failed:
			waiting[path]--
		case <-time.After(patience):
			t.Fatalf("these handlers still run: %v", waiting)
		}
	}
	overHTTP1()
	overH2C()
}

// tight has no time limit that a test could reach, so only eviction ends a request.
var tight = limits{read: time.Hour, write: time.Hour, memory: 2 << 20}

func TestStrangersEvictOneAnother(t *testing.T) {
	t.Parallel()
	s := serveWith(t, tight)
	upload := s.startUpload(s.client(false))
	login := s.send(request("GET", "/slow", ""))
	s.await(s.entered, "/slow")
	form := s.send(request("PUT", "/slow", "Content-Length: 4", "") + "form")
	s.await(s.entered, "/slow")
	var strangers []net.Conn
	for range 100 {
		strangers = append(strangers, s.send(request("POST", "/read", "Content-Length: 1", "")))
		s.await(s.entered, "/read")
	}
	for _, oldest := range strangers[:50] {
		s.wantClosed(oldest)
	}
	newest := strangers[len(strangers)-1]
	fmt.Fprint(newest, "x")
	s.wantStatus(newest, http.StatusOK)
	s.wantStatus(s.send(request("GET", "/", "")), http.StatusOK)
	close(s.proceed)
	s.wantStatus(login, http.StatusOK)
	s.wantStatus(form, http.StatusOK)
	upload()
}

func TestStrangersStreamsAreEvictedFromARoutersConnection(t *testing.T) {
	t.Parallel()
	s := serveWith(t, tight)
	router := s.client(true)
	upload := s.startUpload(router)
	form, err := http.NewRequestWithContext(t.Context(), http.MethodPut, "http://"+s.address+"/slow", strings.NewReader("form"))
	s.check(err)
	submitted := make(chan error)
	go func() {
		response, err := router.Do(form)
		if err == nil {
			response.Body.Close()
		}
		submitted <- err
	}()
	s.await(s.entered, "/slow")
	for range 100 {
		s.stall(router)
		s.await(s.entered, "/read")
	}
	for range 50 {
		s.await(s.failed, "/read")
	}
	close(s.proceed)
	s.check(<-submitted)
	upload()
	s.startUpload(router)()
}

func TestStreamsThatNeverReachTheHandlerDoNotAddUp(t *testing.T) {
	t.Parallel()
	s := serveWith(t, tight)
	// Go's own client would repeat a malformed request on new connections.
	connection := s.send(h2cRequest("/owner", 1<<16, true))
	frames := http2.NewFramer(connection, connection)
	await := func(id uint32, kind http2.FrameType) {
		t.Helper()
		for {
			f, err := frames.ReadFrame()
			s.check(err)
			if f.Header().StreamID == id && f.Header().Type == kind {
				return
			}
		}
	}
	await(1, http2.FrameHeaders)
	for i := range uint32(100) {
		// The server resets the first kind, and responds to the second by itself.
		path, te, ending := "/%zz", "trailers", http2.FrameRSTStream
		if i%2 == 1 {
			path, te, ending = "/", "gzip", http2.FrameData
		}
		var block bytes.Buffer
		encoder := hpack.NewEncoder(&block)
		for _, field := range [][2]string{{":method", "GET"}, {":scheme", "http"}, {":authority", "app"}, {":path", path}, {"te", te}} {
			s.check(encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]}))
		}
		s.check(frames.WriteHeaders(http2.HeadersFrameParam{StreamID: 2*i + 3, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: true}))
		await(2*i+3, ending)
	}
	s.check(frames.WriteData(1, false, []byte("more")))
	await(1, http2.FrameData)
}

func TestABurstOfConnectionsDoesNotEvictItself(t *testing.T) {
	t.Parallel()
	l := tight
	l.grace = time.Hour
	s := serveWith(t, l)
	var burst []net.Conn
	for range 120 {
		burst = append(burst, s.send(""))
	}
	for _, connection := range burst {
		fmt.Fprint(connection, request("GET", "/", "Connection: close", ""))
		s.wantStatus(connection, http.StatusOK)
	}
}

// Tests that measure memory must not run beside other tests.
func memoryInUse() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc + stats.StackInuse)
}

func (s *testServer) awaitGrowthOfAtMost(limit, before int) {
	s.Helper()
	for end := time.Now().Add(patience); memoryInUse()-before > limit; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			s.Fatalf("the server holds %d KiB", (memoryInUse()-before)>>10)
		}
	}
}

func TestAConnectionThatClosesInMidRequestLeavesNoMemory(t *testing.T) {
	for name, text := range map[string]string{
		"HTTP/1.1": request("POST", "/read", "Content-Length: 10", ""),
		"h2c":      h2cRequest("/read", 0, true),
	} {
		t.Run(name, func(t *testing.T) {
			s, before := serveWith(t, tight), memoryInUse()
			for range 1000 {
				connection := s.send(text)
				s.await(s.entered, "/read")
				s.check(connection.Close())
				s.await(s.failed, "/read")
			}
			s.awaitGrowthOfAtMost(tight.memory, before)
		})
	}
}

func TestAFloodStaysWithinTheBudget(t *testing.T) {
	var fields []string
	for i := range 10000 {
		fields = append(fields, fmt.Sprintf("%x:", i))
	}
	for name, text := range map[string]string{
		"short fields":           request("GET", "/", fields[:9000]...),
		"an unfinished body":     request("POST", "/", "Content-Length: 10", "X: "+strings.Repeat("x", 60000), ""),
		"unread h2c responses":   h2cRequest("/page", 0, true, slices.Repeat([]string{strings.Repeat("x", 3000)}, 20)...),
		"compressed h2c cookies": h2cRequest("/slow", 0, true, slices.Repeat([]string{strings.Repeat("x", 3000)}, 20)...),
	} {
		t.Run(name, func(t *testing.T) {
			s, before := serveWith(t, tight), memoryInUse()
			first := s.send(text)
			for range 150 {
				s.send(text)
			}
			if !strings.HasPrefix(text, http2.ClientPreface) {
				s.wantClosed(first)
			}
			// Connections are accepted in order, so the flood has arrived once this has a response.
			s.wantStatus(s.send(request("GET", "/", "")), http.StatusOK)
			// Without the budget, the smallest of these floods holds 12 MiB.
			s.awaitGrowthOfAtMost(2*tight.memory, before)
		})
	}
}

func TestStreamsAreCountedHoweverTheBytesArrive(t *testing.T) {
	var wire bytes.Buffer
	frames := http2.NewFramer(&wire, nil)
	header := func(id uint32, end bool) {
		_ = frames.WriteHeaders(http2.HeadersFrameParam{StreamID: id, BlockFragment: []byte("fields"), EndHeaders: end})
	}
	_ = frames.WriteSettings()
	header(1, true)
	// This data looks like the start of another stream.
	_ = frames.WriteData(1, false, []byte{0, 0, 0, frameHeaders, 0, 0, 0, 0, 99})
	header(3, false)
	_ = frames.WriteContinuation(3, true, nil)
	header(1, true)
	complete := wire.Len()
	header(5, false)
	for size := 1; size <= wire.Len(); size++ {
		var scanner frameScanner
		streams := streamCounts{open: map[uint32]bool{}}
		scan := func(data []byte) (begun int) {
			before := streams.unclaimed()
			for chunk := range slices.Chunk(data, size) {
				scanner.scan(chunk, streams.received)
			}
			return streams.unclaimed() - before
		}
		if begun := scan(wire.Bytes()[:complete]); begun != 2 || scanner.inHeader {
			t.Errorf("in reads of %d bytes: %d streams, and inHeader is %t", size, begun, scanner.inHeader)
		}
		if begun := scan(wire.Bytes()[complete:]); begun != 1 || !scanner.inHeader {
			t.Errorf("in reads of %d bytes: %d unfinished streams, and inHeader is %t", size, begun, scanner.inHeader)
		}
	}
}

func TestALargeBodyIsRefusedBeforeItIsSent(t *testing.T) {
	paths := &testServer{T: t, entered: make(chan string, 2), failed: make(chan string, 1)}
	s := serveHandler(t, tight, LimitBody(paths, 1024))
	for _, size := range []int{1025, 64 << 20} {
		s.wantStatus(s.send(request("POST", "/read", fmt.Sprint("Content-Length: ", size), "")), http.StatusRequestEntityTooLarge)
	}
	s.wantStatus(s.send(request("POST", "/read", "Content-Length: 1024", "")+strings.Repeat("x", 1024)), http.StatusOK)
	s.send(request("POST", "/read", "Transfer-Encoding: chunked", "") + "4000000\r\n" + strings.Repeat("x", 2048))
	s.await(paths.failed, "/read")
}
