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

// The CRD has the same limits.
const (
	maxPeople = 32
	maxName   = 320
)

// PortOf returns the port that a target names, or 0.
func PortOf(target string) int32 {
	port, err := strconv.ParseUint(target, 10, 16)
	if err != nil {
		return 0
	}
	return int32(port)
}

// Draft is a share that has yet to be made.
type Draft struct {
	Share *v1alpha1.WorkspaceShare
	// URL is for the guests. That of a link holds the secret, which is kept nowhere else.
	URL string
}

// Entry describes the share to its maker.
func (d Draft) Entry() access.ListedShare {
	entry := entryOf(share.Evaluation{WorkspaceShare: d.Share, Until: d.Share.Spec.ExpiresAt.Time})
	entry.URL = d.URL
	return entry
}

// WhyNoShares is empty if the workspace can have any.
func (w *Workspace) WhyNoShares() string {
	if w.Caps().MaxDuration == 0 {
		return "sharing is not set up here; the admin can find the cause in the login service's log"
	}
	return w.evaluator.WhyNoShares()
}

// Caps are the admin's.
func (w *Workspace) Caps() config.Shares { return w.evaluator.Config.Shares }

// Draft checks what an owner asks for, as they have typed it. The error is for them to read.
func (w *Workspace) Draft(asked access.NewShare, loginURL string) (Draft, error) {
	if why := w.WhyNoShares(); why != "" {
		return Draft{}, errors.New(why)
	}
	routing, place := w.routing(), w.TargetNamed(strings.TrimSpace(asked.Target))
	s := &v1alpha1.WorkspaceShare{ObjectMeta: metav1.ObjectMeta{Namespace: routing.Namespace, GenerateName: routing.Name + "-"}}
	s.Spec.Routing = routing.Name
	if place != nil && !place.OnDemand {
		s.Spec.Endpoint = place.Name
	} else if s.Spec.Port = PortOf(strings.TrimSpace(asked.Target)); s.Spec.Port == 0 {
		return Draft{}, fmt.Errorf("%.100q is neither a public endpoint of this workspace nor a port from 1 to 65535", asked.Target)
	}
	var usersErr, groupsErr, endErr error
	s.Spec.Users, usersErr = tidy(asked.Users, w.userOf)
	s.Spec.Groups, groupsErr = tidy(asked.Groups, func(group string) (string, error) { return group, nil })
	s.Spec.ExpiresAt, endErr = w.endOf(asked)
	secret := rand.Text()
	if asked.Link {
		s.Spec.LinkDigest = access.LinkDigest(secret)
	}
	if err := cmp.Or(endErr, usersErr, groupsErr, w.refusal(&s.Spec)); err != nil {
		return Draft{}, err
	}
	s.Annotations = map[string]string{share.AnnotationOwner: routing.Spec.Access.Owner}
	share.Bind(s, routing)
	if !asked.Link {
		return Draft{s, loginURL + access.OpenPath + w.Workspace + "/" + url.PathEscape(share.Target(&s.Spec))}, nil
	}
	if place == nil || place.URL == "" {
		return Draft{}, errors.New("a link needs an address, so start the workspace or open the port first")
	}
	link, err := linkTo(place.URL, secret)
	return Draft{s, link}, err
}

func (w *Workspace) refusal(spec *v1alpha1.WorkspaceShareSpec) error {
	inForce := slices.DeleteFunc(slices.Clone(w.shares), func(v share.Evaluation) bool { return !v.IsInForce() })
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

func linkTo(endpointURL, secret string) (string, error) {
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

// tidy drops blank entries and repeats.
func tidy(typed []string, read func(string) (string, error)) (names []string, err error) {
	for _, text := range typed {
		name := strings.TrimSpace(text)
		if name == "" {
			continue
		} else if name, err = read(name); err != nil {
			return nil, err
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		if len(name) > maxName || len(names) > maxPeople {
			return nil, fmt.Errorf("a share may name %d people and as many groups, each in up to %d characters", maxPeople, maxName)
		}
	}
	return names, nil
}

// userOf also takes an address as mail programs copy it.
func (w *Workspace) userOf(typed string) (string, error) {
	if w.evaluator.Config.OIDC.Identity == config.IdentityName || strings.HasPrefix(typed, access.AccountPrefix) {
		return typed, nil
	}
	address, err := mail.ParseAddress(typed)
	if err != nil {
		return "", fmt.Errorf("%.100q is not one email address; put commas between several", typed)
	}
	return address.Address, nil
}

// endOf always gives a time, so that neither a higher cap nor a restore makes a share last longer.
func (w *Workspace) endOf(asked access.NewShare) (*metav1.Time, error) {
	most := w.Caps().MaxDuration
	lasts, err := most, error(nil)
	switch {
	case asked.For != "" && !asked.Until.IsZero():
		return nil, errors.New("give either a duration or a time")
	case asked.For != "":
		lasts, err = parseDuration(asked.For)
	case !asked.Until.IsZero():
		lasts = asked.Until.Sub(w.now)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%.100q is not a duration such as 30m, 8h or 2d", asked.For)
	case lasts < time.Second:
		return nil, errors.New("the share would have ended already")
	case lasts > most:
		return nil, fmt.Errorf("a share may last %s at most here", Spell(most))
	}
	return &metav1.Time{Time: w.now.Add(lasts).Truncate(time.Second)}, nil
}

const day = 24 * time.Hour

func parseDuration(typed string) (time.Duration, error) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	if days, is := strings.CutSuffix(typed, "d"); is {
		count, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(count) * day, err
	}
	return time.ParseDuration(typed)
}

// Spell gives a duration in the largest unit that fits it evenly.
func Spell(d time.Duration) string {
	for _, unit := range []struct {
		name   string
		length time.Duration
	}{{"day", day}, {"hour", time.Hour}, {"minute", time.Minute}} {
		if d == unit.length {
			return "1 " + unit.name
		} else if d%unit.length == 0 {
			return fmt.Sprintf("%d %ss", d/unit.length, unit.name)
		}
	}
	return d.String()
}

// SharesToEnd returns what has to go to take back the share with a name. A port closes only with all of its shares.
func (w *Workspace) SharesToEnd(name string) (shares []*v1alpha1.WorkspaceShare) {
	port := PortOf(name)
	if at := slices.IndexFunc(w.shares, func(v share.Evaluation) bool { return v.Name == name }); at >= 0 {
		named := w.shares[at].WorkspaceShare
		if port = named.Spec.Port; !share.NamesNobody(&named.Spec) {
			return append(shares, named)
		}
	}
	for _, v := range w.shares {
		if port != 0 && v.Spec.Port == port {
			shares = append(shares, v.WorkspaceShare)
		}
	}
	return shares
}
