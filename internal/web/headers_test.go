package web

import (
	"html"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"
)

// onTheWire returns the header and the body of a handler's response, as a router reads them.
func onTheWire(t *testing.T, handler http.Handler, target string) (header, body string) {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	connection, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	_, _ = io.WriteString(connection, "GET "+target+" HTTP/1.1\r\nHost: a\r\nAccept: text/html\r\nConnection: close\r\n\r\n")
	response, _ := io.ReadAll(connection)
	header, body, _ = strings.Cut(string(response), "\r\n\r\n")
	if size := len(header) + len("\r\n\r\n"); size > MaxResponseHeader {
		t.Errorf("the header takes %d bytes", size)
	}
	return header, body
}

func TestARedirectOfAnyLengthFitsARoutersBuffer(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/clean", func(w http.ResponseWriter, r *http.Request) { Redirect(w, r.RequestURI) })
	for _, prefix := range []string{"", "/"} {
		for length, redirects := range map[int]bool{10: true, 3600: true, 3800: false, 20000: false} {
			want := "/clean?a&" + strings.Repeat("x", length)
			header, body := onTheWire(t, LimitRedirects(mux), prefix+want)
			if redirects != strings.Contains(header, "Location: "+want) || redirects == strings.Contains(body, `content="0;url=`+html.EscapeString(want)+`"`) {
				t.Errorf("%s/clean with %d characters: got %.200s", prefix, length, header)
			}
		}
	}
}

func TestAPageNamesAsManyFrameAncestorsAsFit(t *testing.T) {
	site := Site{}
	for i := range 100 {
		site.FramedBy = append(site.FramedBy, "https://host-"+strconv.Itoa(i)+".example.com")
	}
	header, _ := onTheWire(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		SetCookie(w, "large", strings.Repeat("x", 3000), time.Hour)
		site.Write(w, r, Page{Status: http.StatusRequestHeaderFieldsTooLarge})
	}), "/")
	if !strings.Contains(header, "frame-ancestors https://host-0.example.com https://host-1.example.com ") {
		t.Errorf("got %s", header)
	}
}

func TestDeletionsLeaveRoomInTheHeader(t *testing.T) {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	for i := range 500 {
		r.AddCookie(&http.Cookie{Name: "try-" + strconv.Itoa(i), Value: "x"})
	}
	r.AddCookie(&http.Cookie{Name: "try-" + strings.Repeat("n", 4000), Value: "x"})
	for _, length := range []int{1, MaxKeptPath} {
		header, _ := onTheWire(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			Jar{Prefix: "try-", Budget: 10}.Set(w, r, "new", strings.Repeat("x", length), time.Hour)
			Redirect(w, "https://"+strings.Repeat("h", 253)+ResumePath)
		}), "/")
		if !strings.Contains(header, "Location:") || !strings.Contains(header, "try-new=x") || !strings.Contains(header, "Max-Age=0") {
			t.Errorf("with a value of %d bytes: got %s", length, header)
		}
	}
}

func TestAKeptPathComesBack(t *testing.T) {
	const origin = "https://a.example"
	jar, longest := Jar{Prefix: "try-", Budget: 5000}, "/?"+strings.Repeat(",;", MaxKeptPath/2-1)
	for path, want := range map[string]string{
		`/a;b,c?d=\&e=%3C+'`: origin + `/a;b,c?d=\&e=%3C+'`,
		"/?a=\"<é>#":         origin + "/?a=%22%3C%C3%A9%3E%23",
		"//other.example":    origin + "//other.example",
		".other.example":     origin + "/",
		longest:              origin + longest,
		longest + "x":        "",
	} {
		kept, resumed := httptest.NewRecorder(), httptest.NewRecorder()
		r := httptest.NewRequest(http.MethodGet, jar.KeepPath(kept, httptest.NewRequest(http.MethodGet, "/", nil), path), nil)
		if jar.Resume(httptest.NewRecorder(), r, origin) {
			t.Errorf("%.50q is resumed in another browser", path)
		}
		for _, cookie := range kept.Result().Cookies() {
			r.AddCookie(cookie)
		}
		if found := jar.Resume(resumed, r, origin); found != (want != "") || resumed.Header().Get("Location") != want {
			t.Errorf("%.50q: got %.100s", path, resumed.Header().Get("Location"))
		}
	}
}

func TestLongPathsThatAreKeptAtOnceReplaceOneAnother(t *testing.T) {
	const origin = "https://a.example"
	jar, cookies, paths := Jar{Prefix: "try-", Budget: 5000}, map[string]*http.Cookie{}, map[string]string{}
	for name, length := range map[string]int{"/a": 600, "/b": 600, "/c": 2500, "/d": 2500, "/e": 2500} {
		kept := httptest.NewRecorder()
		paths[name] = jar.KeepPath(kept, httptest.NewRequest(http.MethodGet, "/", nil), name+strings.Repeat("x", length))
		cookies[kept.Result().Cookies()[0].Name] = kept.Result().Cookies()[0]
	}
	resumed := 0
	for name, path := range paths {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
		for _, cookie := range cookies {
			r.AddCookie(cookie)
		}
		if jar.Resume(w, r, origin) {
			resumed++
			if location := w.Header().Get("Location"); !strings.HasPrefix(location, origin+name) {
				t.Errorf("the login to %s ends at %.50s", name, location)
			}
		}
	}
	if len(cookies) != 3 || resumed != 3 {
		t.Errorf("got %d cookies and %d paths, want both short ones and one long one", len(cookies), resumed)
	}
}
