// Package web has the HTTP code that the sidecar and the login service share: pages, cookies, the server and the client.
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

	// The template is parsed on first use, because most sidecars never show a page.
	layout       = sync.OnceValue(func() *template.Template { return template.Must(template.New("page").Parse(markup)) })
	scriptSource = hashSource(script)
)

const contentSecurityPolicy = "default-src 'none'; base-uri 'none'; form-action %s; connect-src https:; img-src data:; style-src %s; script-src %s; frame-ancestors "

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Page is an HTML response from the sidecar or the login service. It says what happened and what the user can do next.
type Page struct {
	Status      int
	Title, Text string
	// Detail is shown in small print, for whoever has to fix the problem.
	Detail string
	// Icon overrides the icon that the other fields imply.
	Icon Icon
	// The first action is highlighted as the primary one.
	Actions []Action
	Task    *Task
	// Copy is text, such as a command, that is shown with a Copy button.
	Copy string
	// FormRedirectOrigin is another origin to which the response to a form may redirect.
	FormRedirectOrigin string
	// Body replaces the card that the other fields fill, and Style is additional CSS for it.
	Body  template.HTML
	Style string
}

// Icon is the CSS class that selects a page's symbol and colour.
type Icon string

// The icons that a page can set. IconIdle means that nothing happens until a person acts.
const (
	IconIdle  Icon = "idle"
	IconError Icon = "stop"
)

// Action is a link, or a button that posts to its URL.
type Action struct {
	Label, URL   string
	Post, NewTab bool
}

// Task is work for the page's script, page.js, which has a function for each Name.
type Task struct {
	Name string `json:"name"`
	// Next is the URL to open afterwards. Page is the address whose fragment is saved, or the one to poll.
	Next string `json:"next,omitempty"`
	Page string `json:"page,omitempty"`
	// InFrame replaces Next in a frame. Behind a service worker, only the script can tell that the page is framed.
	InFrame string `json:"inFrame,omitempty"`
	Calls   []Call `json:"calls,omitempty"`
}

// Call is a background request to another host. With a Label it is listed with its result, as a link that needs no script.
type Call struct {
	URL   string `json:"url"`
	Token string `json:"token,omitempty"`
	Label string `json:"-"`
}

const (
	// TaskStartLogin saves the URL's fragment, which the provider's login form would lose, and opens Next.
	TaskStartLogin = "leave"
	// TaskFinishLogin makes the calls, and opens Next with the saved fragment.
	TaskFinishLogin = "arrive"
	// TaskWaitForApp reloads the page once the app responds.
	TaskWaitForApp = "await"
	// TaskWaitForWorkspace polls Page for a Progress, and opens the workspace once it responds.
	TaskWaitForWorkspace = "wait"
	// TaskSignOut posts each call's token.
	TaskSignOut = "signOut"
)

// Progress is the response to the polls of TaskWaitForWorkspace.
type Progress struct {
	// Title is the title that the page would have if it were reloaded.
	Title string `json:"title"`
	// Next is the workspace's URL, if it has one yet. The script opens it once Probe responds.
	Next  string `json:"next,omitempty"`
	Probe string `json:"probe,omitempty"`
	// Proxied means that the endpoint is protected, so only a sidecar's response to Probe counts.
	Proxied bool `json:"proxied,omitempty"`
}

// Site holds the settings that all pages of one program share.
type Site struct {
	SupportURL string
	// FramedBy lists the sources of frame-ancestors. The last ones are left out if the header has no room for them.
	// If it is empty, no page may frame these.
	FramedBy []string
}

// Write responds with a page, or with its plain text if the client does not ask for HTML.
func (s Site) Write(w http.ResponseWriter, r *http.Request, p Page) {
	setPrivacyHeaders(w)
	if !wantsPage(r) && p.Body == "" {
		http.Error(w, strings.TrimSpace(p.Title+". "+strings.TrimSpace(p.Text+" "+p.Detail)+"\n"+p.Copy), p.Status)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	policy := fmt.Sprintf(contentSecurityPolicy, strings.TrimSpace("'self' "+p.FormRedirectOrigin), hashSource(style+p.Style), scriptSource)
	room := HeaderRoom(w.Header()) - fieldSize("Content-Security-Policy", policy)
	w.Header().Set("Content-Security-Policy", policy+cmp.Or(JoinWithin(s.FramedBy, room), "'none'"))
	w.WriteHeader(p.Status)
	p.Icon = cmp.Or(p.Icon, p.defaultIcon())
	_ = layout().Execute(w, templateData{p, s.SupportURL, template.CSS(style + p.Style), template.JS(script)})
}

type templateData struct {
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
