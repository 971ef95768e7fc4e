// Package web is the HTTP that the sidecar and the login service share: pages, cookies, server and client.
package web

import (
	"html/template"
	"net/http"
)

var layout = template.Must(template.New("page").Parse(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{{.Title}}</title>
<h1>{{.Title}}</h1>
<p>{{.Text}}</p>
</html>
`))

// Page is an answer of our own. As an error, it is one that may be shown to the visitor.
type Page struct {
	Status int
	Text   string
}

func (p Page) Error() string { return p.Text }

// Write answers with the page.
func (p Page) Write(w http.ResponseWriter) {
	private(w)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'")
	w.WriteHeader(p.Status)
	_ = layout.Execute(w, struct{ Title, Text string }{http.StatusText(p.Status), p.Text})
}

// Redirect sends the browser on, and keeps the answer out of caches and referrers.
func Redirect(w http.ResponseWriter, location string) {
	private(w)
	w.Header().Set("Location", location)
	w.WriteHeader(http.StatusFound)
}

func private(w http.ResponseWriter) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
}
