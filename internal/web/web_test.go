package web

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestAPageKeepsTextAsText(t *testing.T) {
	const text = `</script><b onclick="x">`
	page := Page{
		Status: http.StatusForbidden, Title: text, Text: text, Advice: text, Cause: text, ReturnTo: text,
		Actions: []Action{{Label: text, URL: "javascript:x"}, {Post: true, Fields: []Field{{text, text}}}},
		Task:    &Task{Name: TaskSignOut, Next: text, Calls: []Call{{URL: text, Label: text}}},
	}
	r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	r.Header.Set("Accept", "text/html")
	Site{SupportURL: "mailto:help@example.com"}.Write(w, r, page)
	body := w.Body.String()
	if w.Code != http.StatusForbidden || strings.Contains(body, "<b ") || strings.Contains(body, "javascript:") ||
		!strings.Contains(body, `<p id="text">&lt;/script&gt;`) || !strings.Contains(body, `href="mailto:help@example.com"`) {
		t.Errorf("got %d: %s", w.Code, body)
	}

	// The policy has to name exactly what the page holds, or a browser drops it.
	inline := func(tag string) string {
		return hashSource(regexp.MustCompile("(?s)<" + tag + ">(.*?)</" + tag + ">").FindStringSubmatch(body)[1])
	}
	want := http.Header{
		"Cache-Control": {"no-store"}, "Referrer-Policy": {"strict-origin"}, "Content-Type": {"text/html; charset=utf-8"},
		"Content-Security-Policy": {"default-src 'none'; base-uri 'none'; form-action 'self'; connect-src https:; img-src data:; " +
			"style-src " + inline("style") + "; script-src " + inline("script") + "; frame-ancestors 'none'"},
	}
	if diff := cmp.Diff(want, w.Header()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAScriptGetsPlainText(t *testing.T) {
	w := httptest.NewRecorder()
	Site{}.Write(w, httptest.NewRequest(http.MethodGet, "/", nil), Page{Status: http.StatusBadGateway, Title: "No app", Text: "<b> is down."})
	if w.Code != http.StatusBadGateway || w.Body.String() != "No app. <b> is down.\n" || !strings.HasPrefix(w.Header().Get("Content-Type"), "text/plain") {
		t.Errorf("got %d %v: %s", w.Code, w.Header(), w.Body)
	}
}

func TestTheOldestAttemptsAreDropped(t *testing.T) {
	r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	for _, name := range []string{"app", "try-1", "try-2", "try-3"} {
		r.AddCookie(&http.Cookie{Name: name, Value: strings.Repeat("x", 2500)})
	}
	Jar{Prefix: "try-", Budget: 6000}.Set(w, r, "4", "new", 10*time.Minute)
	want := []string{"try-1=; Path=/; Max-Age=0; HttpOnly; Secure; SameSite=Lax", "try-4=new; Path=/; Max-Age=600; HttpOnly; Secure; SameSite=Lax"}
	if diff := cmp.Diff(want, w.Header()["Set-Cookie"]); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
