package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

// Target is the endpoint that a command's arguments name, either by its origin or by its workspace.
type Target struct {
	origin string
	// workspace is NAME or NAMESPACE/NAME. An empty endpoint means the default one.
	workspace, endpoint string
	// loginURL is set if the argument also names the installation, as a bookmark and an SSH host name do.
	loginURL  string
	isSSHHost bool
	// NeedsTunnel makes a tunnel the default endpoint.
	NeedsTunnel bool
}

var sshHostPattern = regexp.MustCompile(`(?i)^[^/:]+\.[^/:]+\.ssh(-\d+)?\.[^/:]+$`)

// ParseTarget reads a workspace's name with an optional endpoint, or else a URL, a bookmark or an SSH host name.
func ParseTarget(args []string, options Options) (Target, error) {
	var known []string
	if chosen, err := options.ChosenLoginURL(); err == nil {
		known = append(known, chosen)
	}
	for _, stored := range Logins() {
		known = append(known, stored.LoginURL)
	}
	return parseTarget(args, known)
}

func parseTarget(args, knownLoginURLs []string) (t Target, err error) {
	// On Windows, ssh may start its ProxyCommand without a shell, which leaves the quotes around the host name.
	typed, endpoint := strings.Trim(access.CleanName(args[0]), "'"), access.CleanName(strings.Join(args[1:], ""))
	host, _, hasSlash := strings.Cut(typed, "/")
	sshAt := slices.IndexFunc(knownLoginURLs, func(loginURL string) bool {
		return strings.HasSuffix(strings.ToLower(typed), "."+access.SSHDomain(loginURL))
	})
	// A workspace's name may have dots, but a namespace has none.
	switch isAddress := strings.Contains(host, ":") || strings.Contains(host, ".") && hasSlash || naming.MayBeHost(host); {
	case typed == "":
		return t, errors.New("name a workspace, or give an endpoint's URL")
	case sshAt >= 0 && !hasSlash:
		t = Target{loginURL: knownLoginURLs[sshAt], isSSHHost: true}
		t.workspace, err = access.CutSSHHost(typed, t.loginURL)
	case sshHostPattern.MatchString(typed):
		// Anyone at the default installation could give a workspace this name.
		err = fmt.Errorf("%.300q is an SSH host name of an installation at which you are not logged in; run: workspace-routing auth login URL", typed)
	case isAddress:
		t, err = parseAddress(withScheme(typed), knownLoginURLs)
	default:
		return Target{workspace: typed, endpoint: endpoint}, nil
	}
	if err == nil && endpoint != "" {
		err = fmt.Errorf("%.300q is an address, so no endpoint goes after it; to name a workspace, write NAMESPACE/NAME", typed)
	}
	return t, err
}

func parseAddress(address string, knownLoginURLs []string) (Target, error) {
	origin, err := access.OriginOf(address)
	if err != nil {
		return Target{}, err
	}
	u, _ := url.Parse(address) // OriginOf has parsed it.
	namespace, name, endpoint, isBookmark := access.ParseBookmark(u.Path)
	// An app can have a path that looks like a bookmark's.
	if isBookmark && (slices.Contains(knownLoginURLs, origin) || !naming.MayBeHost(u.Host)) {
		return Target{loginURL: origin, workspace: namespace + "/" + name, endpoint: endpoint}, nil
	}
	return Target{origin: origin}, nil
}

// NewFor is New for the installation that a target belongs to. A name alone always means the login service that the user has chosen.
func NewFor(ctx context.Context, options Options, t Target) (*Client, error) {
	isChosen := options.LoginURL != "" || options.TokenFile != ""
	switch {
	case isChosen && t.loginURL != "":
		if chosen, err := options.ChosenLoginURL(); err == nil && chosen != t.loginURL {
			return nil, fmt.Errorf("that address belongs to %s, but --login-url, --token-file or their variables choose %s", t.loginURL, chosen)
		}
	case t.loginURL != "":
		options.LoginURL = t.loginURL
	case !isChosen && t.origin != "":
		options.LoginURL = loginURLFor(ctx, options, t.origin)
	}
	return New(ctx, options)
}

// loginURLFor finds the stored login under which an endpoint can be opened, since its URL does not name its installation. If there is
// none, it returns one whose domain is most like the endpoint's, and of those prefers a login that has ended, which could not be asked.
func loginURLFor(ctx context.Context, options Options, origin string) string {
	logins := Logins()
	slices.SortStableFunc(logins, func(a, b Credential) int { return commonLabels(b.LoginURL, origin) - commonLabels(a.LoginURL, origin) })
	if len(logins) == 0 {
		return ""
	} else if len(logins) == 1 {
		return logins[0].LoginURL
	}
	var ended string
	for _, stored := range logins {
		options.LoginURL = stored.LoginURL
		c, err := New(ctx, options)
		if err == nil {
			_, err = c.impatient().token(ctx, origin, false)
		}
		if err == nil || notRunning(err).NotRunning != "" {
			return stored.LoginURL
		} else if hasLoginEnded(err) && commonLabels(stored.LoginURL, origin) == commonLabels(logins[0].LoginURL, origin) {
			ended = cmp.Or(ended, stored.LoginURL)
		}
	}
	return cmp.Or(ended, logins[0].LoginURL)
}

// commonLabels counts the DNS labels in which the hosts of two origins end alike.
func commonLabels(a, b string) (count int) {
	labels := func(origin string) []string {
		name, _ := access.SplitOrigin(origin)
		return strings.Split(name, ".")
	}
	for x, y := labels(a), labels(b); count < min(len(x), len(y)) && x[len(x)-1-count] == y[len(y)-1-count]; {
		count++
	}
	return count
}

// NoSuchEndpoint is the error for a name that is none of the endpoints and open ports that the user sees.
func NoSuchEndpoint(w access.ListedWorkspace, name string) error {
	var names []string
	for _, e := range w.Endpoints {
		names = append(names, e.Name)
	}
	text := fmt.Sprintf("%v; it has: %.500s", w.NoSuchTarget(name), strings.Join(names, ", "))
	switch {
	case w.Role == access.RoleGuest:
		text = fmt.Sprintf("%.100q is not shared with you; you can open: %s", name, strings.Join(names, ", "))
	case access.PortOf(name) != 0:
		text = fmt.Sprintf("port %s is not open; open it with: workspace-routing share %s %[1]s", name, w.FullName())
	case len(names) == 0:
		text = fmt.Sprintf("workspace %s has no public endpoint; name a port to open", w.Label())
	}
	return errors.New(Printable(text))
}

// choose returns the endpoint of a workspace that the target means.
func (t Target) choose(w access.ListedWorkspace) (access.ListedEndpoint, error) {
	ssh, hasSSH := w.SSHEndpoint()
	tunnels := slices.DeleteFunc(slices.Clone(w.Endpoints), func(e access.ListedEndpoint) bool { return !e.Tunnel })
	switch anyTunnel := t.NeedsTunnel && t.endpoint == ""; {
	case hasSSH && (t.isSSHHost || anyTunnel):
		return ssh, nil
	case t.isSSHHost:
		return ssh, fmt.Errorf("%s has no SSH endpoint that you may open; that is a secure tcp endpoint that is named ssh, or is on port 22 or 2222", Printable(w.FullName()))
	case anyTunnel && len(tunnels) == 1:
		return tunnels[0], nil
	case anyTunnel && len(tunnels) > 1:
		return ssh, fmt.Errorf("%s has several tcp endpoints, so name one, such as %q", Printable(w.FullName()), tunnels[0].Name)
	}
	e, found := w.Endpoint(t.endpoint)
	if !found {
		return e, NoSuchEndpoint(w, t.endpoint)
	} else if t.NeedsTunnel && !e.Tunnel {
		return e, NeedsLocalPort(fmt.Sprintf("endpoint %q", e.Name))
	}
	return e, nil
}

// NeedsLocalPort returns the error for connecting standard input and output to an endpoint that is not a tunnel.
func NeedsLocalPort(endpoint string) error {
	return fmt.Errorf("%s speaks HTTP, so it needs a local port, as in: --listen 127.0.0.1:8080", endpoint)
}

// resolve returns what to ask a token for, and the address under which the endpoint's tunnels are recorded. That one stays the same
// while the workspace is stopped.
func (c *Client) resolve(ctx context.Context, t Target, caller Caller, waiting Waiting) (resource, historyKey string, _ error) {
	if t.origin != "" {
		return t.origin, t.origin, nil
	}
	w, err := c.WholeWorkspace(ctx, t.workspace)
	if err != nil {
		return "", "", err
	}
	if w.Role != access.RoleOwner && !strings.Contains(t.workspace, "/") && c.notify != nil {
		// Anyone can share a workspace of any name with the user.
		c.notify(Printable(fmt.Sprintf("Using %s, which belongs to %s.", w.FullName(), cmp.Or(w.Owner, "someone else"))))
	}
	e, err := t.choose(w)
	if err == nil && e.OnDemand && e.URL == "" && caller != Background {
		e, err = c.AwaitPort(ctx, w, e.Name, waiting)
	}
	if err != nil {
		return "", "", err
	}
	bookmark := c.Bookmark(w, e.Name)
	if origin, err := access.OriginOf(e.URL); err == nil {
		return origin, bookmark, nil
	} else if !w.IsWell() && w.Headline == "" {
		// Only an earlier release's login service leaves out the headline. It takes no bookmark, and wakes nothing.
		return "", "", errors.New(Describe(w))
	}
	return bookmark, bookmark, nil
}
