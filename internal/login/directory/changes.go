package directory

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// These limits match those in the WorkspaceShare CRD.
const (
	maxPeople     = 32
	maxNameLength = 320
)

// PortOf parses a target's name as a port number. It returns 0 if the name is not one.
func PortOf(target string) int32 {
	port, err := strconv.ParseUint(target, 10, 16)
	if err != nil {
		return 0
	}
	return int32(port)
}

// Draft is a validated share that has not been created yet.
type Draft struct {
	Share *v1alpha1.WorkspaceShare
	// URL is the address to send to the guests. For a share link it contains the secret, which is stored nowhere else.
	URL string
}

// Listed returns the share as it is shown to its creator, including its URL.
func (d Draft) Listed() access.ListedShare {
	entry := listedShare(share.Evaluation{WorkspaceShare: d.Share, Until: d.Share.Spec.ExpiresAt.Time})
	entry.URL = d.URL
	return entry
}

// WhyNoShares explains why the workspace cannot have shares, or returns "" if it can.
func (w *Workspace) WhyNoShares() string {
	if w.Limits().MaxDuration == 0 {
		return "sharing is not set up here; the admin can find the cause in the login service's log"
	}
	return w.evaluator.WhyNoShares()
}

// Limits returns the admin's settings for shares.
func (w *Workspace) Limits() config.Shares { return w.evaluator.Config.Shares }

// Draft validates and normalises an owner's input, and builds the share. Its errors are meant to be shown to the owner.
func (w *Workspace) Draft(input access.NewShare, loginURL string) (Draft, error) {
	if why := w.WhyNoShares(); why != "" {
		return Draft{}, errors.New(why)
	}
	routing, target := w.routing(), w.TargetNamed(strings.TrimSpace(input.Target))
	s := &v1alpha1.WorkspaceShare{ObjectMeta: metav1.ObjectMeta{Namespace: routing.Namespace, GenerateName: routing.Name + "-"}}
	s.Spec.Routing = routing.Name
	if target != nil && !target.OnDemand {
		s.Spec.Endpoint = target.Name
	} else if s.Spec.Port = PortOf(strings.TrimSpace(input.Target)); s.Spec.Port == 0 {
		return Draft{}, fmt.Errorf("%.100q is neither a public endpoint of this workspace nor a port from 1 to 65535", input.Target)
	}
	var usersErr, groupsErr, expiryErr error
	s.Spec.Users, usersErr = normalizeNames(input.Users, w.parseUser)
	s.Spec.Groups, groupsErr = normalizeNames(input.Groups, func(group string) (string, error) { return group, nil })
	s.Spec.ExpiresAt, expiryErr = w.expiryOf(input)
	secret := rand.Text()
	if input.Link {
		s.Spec.LinkDigest = access.LinkDigest(secret)
	}
	if err := cmp.Or(expiryErr, usersErr, groupsErr, w.validate(&s.Spec)); err != nil {
		return Draft{}, err
	}
	s.Annotations = map[string]string{share.AnnotationOwner: routing.Spec.Access.Owner}
	share.Bind(s, routing)
	if !input.Link {
		return Draft{s, loginURL + access.OpenPath + w.Workspace + "/" + url.PathEscape(share.Target(&s.Spec))}, nil
	}
	if target == nil || target.URL == "" {
		return Draft{}, errors.New("a link needs an address, so start the workspace or open the port first")
	}
	link, err := shareLink(target.URL, secret)
	return Draft{s, link}, err
}

func (w *Workspace) validate(spec *v1alpha1.WorkspaceShareSpec) error {
	inForce := slices.DeleteFunc(slices.Clone(w.shares), func(e share.Evaluation) bool { return !e.IsInForce() })
	switch why := w.evaluator.Refusal(spec); {
	case why != "":
		return errors.New(why)
	case spec.Port == 0 && share.NamesNobody(spec):
		return errors.New("name at least one person or group")
	case spec.Port != 0 && w.IsStopped():
		return errors.New("the workspace is stopped, so none of its ports can be opened")
	case len(inForce) >= share.MaxPerRouting:
		return fmt.Errorf("a workspace may have %d shares and open ports at a time; take one back first", share.MaxPerRouting)
	}
	return nil
}

func shareLink(endpointURL, secret string) (string, error) {
	u, err := url.Parse(endpointURL)
	if err != nil {
		return "", err
	}
	query := url.Values{access.ParamToken: {secret}}
	if path := u.RequestURI(); path != "/" {
		query.Set(access.ParamReturn, path)
	}
	return "https://" + u.Host + access.LinkPath + "?" + query.Encode(), nil
}

// normalizeNames trims and parses each name, and drops blank ones and duplicates.
func normalizeNames(typed []string, parse func(string) (string, error)) (names []string, err error) {
	for _, text := range typed {
		name := strings.TrimSpace(text)
		if name == "" {
			continue
		} else if name, err = parse(name); err != nil {
			return nil, err
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		if len(name) > maxNameLength || len(names) > maxPeople {
			return nil, fmt.Errorf("a share may name %d people and as many groups, each in up to %d characters", maxPeople, maxNameLength)
		}
	}
	return names, nil
}

// parseUser returns a user's name as a share stores it. It accepts the form "Name <address>" of mail programs.
func (w *Workspace) parseUser(typed string) (string, error) {
	if w.evaluator.Config.OIDC.Identity == config.IdentityName || strings.HasPrefix(typed, access.AccountPrefix) {
		return typed, nil
	}
	address, err := mail.ParseAddress(typed)
	if err != nil {
		return "", fmt.Errorf("%.100q is not one email address; put commas between several", typed)
	}
	return address.Address, nil
}

// expiryOf always returns an absolute time, so that neither a raised maximum nor a restore from backup extends a share.
func (w *Workspace) expiryOf(input access.NewShare) (*metav1.Time, error) {
	limit := w.Limits().MaxDuration
	lifetime, err := limit, error(nil)
	switch {
	case input.For != "" && !input.Until.IsZero():
		return nil, errors.New("give either a duration or a time")
	case input.For != "":
		lifetime, err = access.ParseDuration(input.For)
	case !input.Until.IsZero():
		lifetime = input.Until.Sub(w.now)
	}
	switch {
	case err != nil:
		return nil, err
	case lifetime < time.Second:
		return nil, errors.New("the share would have ended already")
	case lifetime > limit:
		return nil, fmt.Errorf("a share may last %s at most here", FormatDuration(limit))
	}
	return &metav1.Time{Time: w.now.Add(lifetime).Truncate(time.Second)}, nil
}

// FormatDuration formats a duration in the largest unit that divides it evenly, such as "2 days".
func FormatDuration(d time.Duration) string {
	for _, unit := range []struct {
		name   string
		length time.Duration
	}{{"day", access.Day}, {"hour", time.Hour}, {"minute", time.Minute}} {
		if d == unit.length {
			return "1 " + unit.name
		} else if d%unit.length == 0 {
			return fmt.Sprintf("%d %ss", d/unit.length, unit.name)
		}
	}
	return d.String()
}

// SharesToRevoke returns the shares to delete for a share's name or a port's number. Closing a port deletes all its shares.
func (w *Workspace) SharesToRevoke(name string) (shares []*v1alpha1.WorkspaceShare) {
	port := PortOf(name)
	if at := slices.IndexFunc(w.shares, func(e share.Evaluation) bool { return e.Name == name }); at >= 0 {
		named := w.shares[at].WorkspaceShare
		// Removing a share that does not work must not close a port that has been opened again since.
		if !share.NamesNobody(&named.Spec) || !w.shares[at].IsInForce() {
			return append(shares, named)
		}
		port = named.Spec.Port
	}
	for _, e := range w.shares {
		if port != 0 && e.Spec.Port == port {
			shares = append(shares, e.WorkspaceShare)
		}
	}
	return shares
}
