// Package web is the HTTP that the sidecar and the login service share: pages, cookies, server and client.
package web

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string

	// Most sidecars never show a page.
	layout       = sync.OnceValue(func() *template.Template { return template.Must(template.New("page").Parse(markup)) })
	scriptSource = hashSource(script)
)

const rules = "default-src 'none'; base-uri 'none'; form-action %s; connect-src https:; img-src data:; style-src %s; script-src %s; frame-ancestors %s"

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Page is an answer of our own. It says what happened, and offers the way on.
type Page struct {
	Status      int
	Title, Text string
	// Detail is the small print, for whoever has to mend something.
	Detail string
	// Icon is only for a page whose other fields suggest the wrong one.
	Icon Icon
	// The first action is the likeliest.
	Actions []Action
	// Task is what the page's script does.
	Task *Task
	// Copy is text to take elsewhere, such as a command.
	Copy string
	// FormRedirectOrigin is another origin to which the answer to a form may redirect.
	FormRedirectOrigin string
	// Body replaces the card that the other fields fill, and Style goes with it.
	Body  template.HTML
	Style string
}

// Icon is a page's colour and sign.
type Icon string

// The moods that a page can ask for.
const (
	// IconIdle means that nothing happens until a person acts.
	IconIdle  Icon = "idle"
	IconError Icon = "stop"
)

// Action is a link, or a button that posts to its URL.
type Action struct {
	Label, URL   string
	Post, NewTab bool
}

// Task is work for page.js, which has a function for each name.
type Task struct {
	Name string `json:"name"`
	// Next is where to go afterwards, and Page the address whose fragment is kept meanwhile.
	Next string `json:"next,omitempty"`
	Page string `json:"page,omitempty"`
	// InFrame replaces Next in a frame. Behind a service worker, only the page can tell that it is in one.
	InFrame string `json:"inFrame,omitempty"`
	// Calls are made in the background.
	Calls []Call `json:"calls,omitempty"`
}

// Call is a request to another host. One with a label is shown with its outcome, and is a link for a browser that runs no scripts.
type Call struct {
	URL   string `json:"url"`
	Token string `json:"token,omitempty"`
	Label string `json:"-"`
}

// The tasks.
const (
	// TaskStartLogin keeps the fragment, which a provider's form would lose.
	TaskStartLogin = "leave"
	// TaskFinishLogin makes its calls and goes on, with that fragment.
	TaskFinishLogin = "arrive"
	// TaskWaitForApp loads the page again once the app answers.
	TaskWaitForApp = "await"
	// TaskWaitForWorkspace asks Page for a Progress until a workspace answers, and goes there.
	TaskWaitForWorkspace = "wait"
	// TaskSignOut posts each call's token.
	TaskSignOut = "signOut"
)

// Progress is what a page that waits for a workspace is told.
type Progress struct {
	// Title is that of the page as it would be now.
	Title string `json:"title"`
	// Next is the URL to go on to, once it has one and Probe answers.
	Next  string `json:"next,omitempty"`
	Probe string `json:"probe,omitempty"`
	// Proxied means that only a sidecar's answer counts.
	Proxied bool `json:"proxied,omitempty"`
}

// Site is what all pages of one program have in common.
type Site struct {
	SupportURL string
	// FramedBy is the value of frame-ancestors. Empty means nobody.
	FramedBy string
}

// Write answers with a page, or with its text if no person is looking.
func (s Site) Write(w http.ResponseWriter, r *http.Request, p Page) {
	private(w)
	if !wantsPage(r) && p.Body == "" {
		http.Error(w, strings.TrimSpace(p.Title+". "+strings.TrimSpace(p.Text+" "+p.Detail)+"\n"+p.Copy), p.Status)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", fmt.Sprintf(rules, strings.TrimSpace("'self' "+p.FormRedirectOrigin), hashSource(style+p.Style), scriptSource, cmp.Or(s.FramedBy, "'none'")))
	w.WriteHeader(p.Status)
	p.Icon = cmp.Or(p.Icon, p.defaultIcon())
	_ = layout().Execute(w, view{p, s.SupportURL, template.CSS(style + p.Style), template.JS(script)})
}

type view struct {
	Page
	SupportURL string
	Sheet      template.CSS
	Script     template.JS
}

func (p Page) defaultIcon() Icon {
	switch {
	case p.Task != nil && p.Task.Name != TaskSignOut:
		return "busy"
	case len(p.Actions) > 0 && p.Actions[0].Post:
		return "ask"
	case p.Status < http.StatusBadRequest:
		return "fine"
	}
	return IconError
}

// Redirect sends the browser on, and keeps the answer out of caches.
func Redirect(w http.ResponseWriter, location string) {
	private(w)
	w.Header().Set("Location", location)
	w.WriteHeader(http.StatusFound)
}

// private keeps our URLs, which may hold a grant, out of referrers. The origin stays: it is how a frame names its page.
func private(w http.ResponseWriter) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "strict-origin")
}
