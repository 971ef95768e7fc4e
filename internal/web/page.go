// Package web has the HTTP code that our programs share: pages, cookies, the server and the client.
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

	"github.com/workspace-routing/workspace-routing/internal/access"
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
	// Advice says who has to do what, and Detail is shown in small print.
	Advice, Detail string
	// Cause is technical text, which is hidden until the person asks for it, and which they can copy for an admin.
	Cause string
	// Icon overrides the icon that the other fields imply.
	Icon Icon
	// The first action is highlighted as the primary one.
	Actions []Action
	Task    *Task
	// Copy is text, such as a command, that is shown with a Copy button.
	Copy string
	// ReturnTo is the short path at which a login that starts from this page ends. The script saves the URL's fragment under that
	// path for TaskFinishLogin, because the identity provider's pages would lose it.
	ReturnTo string
	// FormRedirectOrigin is another origin, or a scheme, to which the response to a form may redirect.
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

// Action is a link, or a button that posts its fields to its URL.
type Action struct {
	Label, URL   string
	Post, NewTab bool
	Fields       []Field
}

// Field is a field of a form.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Task is work for the page's script, page.js, which has a function for each Name.
type Task struct {
	Name string `json:"name"`
	// Next is the URL to open afterwards. Page is the address to poll, or the path that the task is about.
	Next string `json:"next,omitempty"`
	Page string `json:"page,omitempty"`
	// InFrame replaces Next in a frame. Behind a service worker, only the script can tell that the page is framed.
	InFrame string `json:"inFrame,omitempty"`
	Calls   []Call `json:"calls,omitempty"`
	// Digest is the page's Progress.Digest.
	Digest string  `json:"digest,omitempty"`
	Fields []Field `json:"fields,omitempty"`
}

// Call is a background request to another host. With a Label it is listed with its result, or as a link if scripts are off.
type Call struct {
	URL   string `json:"url"`
	Token string `json:"token,omitempty"`
	Label string `json:"-"`
}

const (
	// TaskStartLogin opens Next.
	TaskStartLogin = "leave"
	// TaskFinishLogin makes the calls, and opens Next with the fragment that was saved for Page; see Page.ReturnTo.
	TaskFinishLogin = "arrive"
	// TaskWaitForApp polls Page, and reloads once that says that the app answers.
	TaskWaitForApp = "await"
	// TaskWaitForWorkspace polls Page for a Progress, and opens the workspace once it answers.
	TaskWaitForWorkspace = "wait"
	// TaskSignOut posts each call's token.
	TaskSignOut = "signOut"
	// TaskKeepForm saves the Fields of a form that was not accepted. When the tab next shows Page, the form is filled in again.
	TaskKeepForm = "keepForm"
)

// Progress is the response to the polls of TaskWaitForWorkspace.
type Progress struct {
	// Digest is the one that the page would have if it were reloaded, which it is when that changes. A page of the second release that
	// is still open compares Title instead.
	Title  string `json:"title"`
	Digest string `json:"digest"`
	// Next is the URL to open. The script opens it once Probe responds with 204, and CatchAll no longer responds with the
	// catch-all's 503. Probe is at a sidecar, and either may be empty. Unless Proxied is set, a Probe with no response is ignored.
	Next     string `json:"next,omitempty"`
	Probe    string `json:"probe,omitempty"`
	Proxied  bool   `json:"proxied,omitempty"`
	CatchAll string `json:"catchAll,omitempty"`
	// IfSilent replaces the page's texts while Probe says that the app does not answer.
	IfSilent *Texts `json:"ifSilent,omitempty"`
	// Quick means that the app may answer at any moment, so that the page polls more often for a while.
	Quick bool `json:"quick,omitempty"`
}

// Texts are the fields of a Page that the script can replace.
type Texts struct {
	Title  string `json:"title"`
	Text   string `json:"text"`
	Advice string `json:"advice"`
}

// Digest identifies what the page says and offers.
func (p Page) Digest() string { return access.Digest(fmt.Sprint(p.Title, p.Text, p.Advice, p.Actions)) }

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
		http.Error(w, strings.TrimSpace(strings.Join(strings.Fields(p.Title+". "+p.Text+" "+p.Advice+" "+p.Detail+" "+p.Cause), " ")+"\n"+p.Copy), p.Status)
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
	case p.Task != nil && p.Task.Name != TaskSignOut && p.Task.Name != TaskKeepForm:
		return "busy"
	case len(p.Actions) > 0 && p.Actions[0].Post:
		return "ask"
	case p.Status < http.StatusBadRequest:
		return "fine"
	}
	return IconError
}
