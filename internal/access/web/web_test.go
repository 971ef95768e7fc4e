package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAPageKeepsTextAsText(t *testing.T) {
	w := httptest.NewRecorder()
	Page{Status: http.StatusForbidden, Text: "<script>"}.Write(w)
	if body := w.Body.String(); w.Code != http.StatusForbidden || !strings.Contains(body, "<p>&lt;script&gt;</p>") {
		t.Errorf("got %d: %s", w.Code, body)
	}
	want := http.Header{
		"Cache-Control": {"no-store"}, "Referrer-Policy": {"no-referrer"},
		"Content-Type": {"text/html; charset=utf-8"}, "Content-Security-Policy": {"default-src 'none'"},
	}
	if diff := cmp.Diff(want, w.Header()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheOldestAttemptsAreDropped(t *testing.T) {
	r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	for _, name := range []string{"app", "try-1", "try-2", "try-3"} {
		r.AddCookie(&http.Cookie{Name: name, Value: strings.Repeat("x", 2500)})
	}
	SetAttemptCookie(w, r, "try-", "4", "new")
	want := []string{"try-1=; Path=/; Max-Age=0; HttpOnly; Secure; SameSite=Lax", "try-4=new; Path=/; Max-Age=600; HttpOnly; Secure; SameSite=Lax"}
	if diff := cmp.Diff(want, w.Header()["Set-Cookie"]); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
