package portal

import (
	_ "embed"
	"html/template"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

var (
	//go:embed portal.html
	markup string
	//go:embed portal.css
	style string

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"connect": access.ConnectCommand, "names": access.People.Names, "sentence": sentence, "linkTo": linkTo, "bookmark": bookmark,
		"manage": func(w access.ListedWorkspace) string { return managePath + w.FullName() },
		"vscode": vscodeURL,
		"card": func(data templateData, w access.ListedWorkspace) workspaceCard {
			return workspaceCard{w, data.Origin, data.maxHold}
		},
		"row": func(data templateData, s access.ListedShare, port *openPort) shareRow { return shareRow{data, s, port} },
	}).Parse(markup))
)

func bookmark(w access.ListedWorkspace, target string) string {
	return access.OpenPath + w.FullName() + "/" + url.PathEscape(target)
}

// vscodeURL opens an SSH host in desktop VS Code. The template would refuse that scheme in a plain string.
func vscodeURL(sshHost string) template.URL {
	return template.URL("vscode://vscode-remote/ssh-remote+" + url.PathEscape(sshHost) + "/")
}

// linkTo returns where an endpoint's name leads, or "" if it is not a web page. While the endpoint may not answer, that is its
// bookmark, which waits for it.
func linkTo(w access.ListedWorkspace, e access.ListedEndpoint) string {
	switch {
	case e.Tunnel || strings.HasPrefix(e.URL, "ws"):
		return ""
	case e.URL != "" && w.IsWell():
		return e.URL
	}
	return bookmark(w, e.Name)
}

type templateData struct {
	User, Origin, SupportURL, SignOutURL string

	access.Listing
	Search  string
	maxHold time.Duration

	Workspace            access.ListedWorkspace
	Limits               config.Shares
	CannotShare, Problem string
	IsStopped            bool
	Form                 form
	// FormKey is new on each page. It tells a form that is sent twice from a second form.
	FormKey string
	// Made is the share that the user has just made, and Removed is set if they have just taken one back.
	Made    access.ListedShare
	Removed *removal
}

// removal is a take-back, or the closing of a port if Port is set. IsConfirmed means that the workspace's pods have it.
type removal struct {
	Port        int32
	IsConfirmed bool
}

// shareRow is one share in a list. Port is the open port that it is listed under, or nil.
type shareRow struct {
	Page templateData
	access.ListedShare
	Port *openPort
}

// workspaceCard is a workspace with the login service's origin, and the admin's limit for its holds.
type workspaceCard struct {
	access.ListedWorkspace
	Origin  string
	maxHold time.Duration
}

// Holds returns the lengths to offer for a hold. There are none for a workspace that does not sleep.
func (c workspaceCard) Holds() []option {
	if !c.CanStop || c.Sleep == nil || c.Sleep.DueAt.IsZero() || c.maxHold == 0 {
		return nil
	}
	return durationsUpTo(c.maxHold, min(4*time.Hour, c.maxHold).String(), time.Hour, 4*time.Hour, 8*time.Hour, access.Day)
}

// openPort is a port on demand, with the shares that give guests access to it.
type openPort struct {
	access.ListedEndpoint
	Shares []access.ListedShare
}

// Ports returns the ports that are open.
func (data templateData) Ports() (ports []*openPort) {
	for _, e := range data.Workspace.Endpoints {
		if e.OnDemand {
			isOther := func(s access.ListedShare) bool { return !s.OnDemand || s.Target != e.Name || s.Guests() == "" }
			ports = append(ports, &openPort{e, slices.DeleteFunc(slices.Clone(data.Workspace.Shares), isOther)})
		}
	}
	return ports
}

// OtherShares returns the shares that do not belong to one of Ports.
func (data templateData) OtherShares() []access.ListedShare {
	return slices.DeleteFunc(slices.Clone(data.Workspace.Shares), func(s access.ListedShare) bool {
		return s.OnDemand && slices.ContainsFunc(data.Workspace.Endpoints, func(e access.ListedEndpoint) bool { return e.OnDemand && e.Name == s.Target })
	})
}

// TokenHeader returns the header that takes the secret of a link to a path.
func (templateData) TokenHeader() string { return access.TokenHeader }

// PageURL returns the URL of the list's page at an offset from the current page.
func (data templateData) PageURL(offset int) string {
	query := url.Values{access.ParamPage: {strconv.Itoa(data.Page + offset)}}
	if data.Search != "" {
		query.Set(access.ParamSearch, data.Search)
	}
	return "/?" + query.Encode()
}

// HasUnappliedShare reports whether a share works although the controller has not reported delivering it. The page could not
// show whether taking that share back has taken effect.
func (data templateData) HasUnappliedShare() bool {
	return slices.ContainsFunc(data.Workspace.Shares, func(s access.ListedShare) bool { return s.Problem == "" && !s.Applied })
}

type option struct {
	Value, Label string
	Chosen       bool
}

// Durations returns the options of a form's "How long" field, up to the admin's maximum.
func (data templateData) Durations(action string) []option {
	limit := data.Limits.MaxDuration
	chosen := min(8*time.Hour, limit).String()
	if data.Form.Do == action {
		chosen = data.Form.For
	}
	return durationsUpTo(limit, chosen, time.Hour, 8*time.Hour, access.Day, 7*access.Day)
}

// durationsUpTo returns the usual durations that are below a limit, and the limit.
func durationsUpTo(limit time.Duration, chosen string, usual ...time.Duration) (options []option) {
	for _, d := range append(slices.DeleteFunc(usual, func(d time.Duration) bool { return d >= limit }), limit) {
		options = append(options, option{d.String(), access.FormatDuration(d), d.String() == chosen})
	}
	return options
}

// Targets returns the targets that a form can share. The main endpoint comes last, so that nobody shares an editor by mistake.
func (data templateData) Targets(action string) (options []option) {
	var main []option
	for _, e := range data.Workspace.Endpoints {
		if !e.Protected || e.Tunnel && action != doShare {
			continue
		}
		if o := (option{e.Name, e.Label(), data.Form.Do == action && data.Form.Target == e.Name}); e.Main {
			main = append(main, o)
		} else {
			options = append(options, o)
		}
	}
	return append(options, main...)
}

func (req request) render(status int, title, name string, data templateData) error {
	data.User, data.Origin, data.SupportURL = req.who.User, req.Origin, req.Settings().OIDC.SupportURL
	data.maxHold = req.Settings().Sleep.MaxHold
	data.SignOutURL = access.Request{Return: req.r.URL.RequestURI()}.SignOutURL()
	var body strings.Builder
	if err := templates.ExecuteTemplate(&body, name, data); err != nil {
		return err
	}
	req.show(web.Page{Status: status, Title: title, Body: template.HTML(body.String()), Style: style})
	return nil
}
