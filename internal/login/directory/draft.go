package directory

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

// minFormKey is the length of a key from rand.Text. A shorter one could be guessed, and with it a link's secret.
const minFormKey = 26

// ErrTooMany refuses a share beyond the limit.
var ErrTooMany = fmt.Errorf("a workspace may have %d shares and open ports at a time; take one back first", share.MaxPerRouting)

// Draft is the change that a request for a share needs. Repeats of a request give the share the same name, so the API server lets
// only one of them create it, whichever replicas they reach.
type Draft struct {
	Share *v1alpha1.WorkspaceShare
	// Exists means that the request has been carried out before, and that Share is its result.
	Exists bool
	// Replaces lists the earlier shares of the same target with the same people, which are deleted once Share is there.
	Replaces []*v1alpha1.WorkspaceShare
	// URL is the address to send to the guests. For a share link it contains the secret, which is stored nowhere else.
	URL string
	// secret is set for a link that has a path.
	secret string
}

// Draft plans the change for a user's input. Its errors are meant to be shown to them.
// formKey is a secret that is the same for each sending of one form, or empty. It tells a repeated request for a link from a new one.
func (w *Workspace) Draft(input access.NewShare, formKey, loginURL string) (draft Draft, _ error) {
	if w.IsClosedToLogins() {
		return draft, errors.New("nothing can be shared, because the controller has lost the rights that it needs in the workspace's namespace; an admin has to grant them again")
	}
	spec, err := w.specOf(input)
	if err != nil {
		return draft, err
	}
	routing := w.routing()
	s := &v1alpha1.WorkspaceShare{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: routing.Namespace, Annotations: map[string]string{share.AnnotationOwner: routing.Spec.Access.Owner},
	}}
	share.Bind(s, routing)
	if input.Link {
		draft, err = w.draftLink(s, input.For, formKey)
	} else {
		draft = w.draftShare(s)
		draft.URL = loginURL + access.OpenPath + routing.Namespace + "/" + w.name() + "/" + url.PathEscape(share.Target(&spec))
	}
	if err == nil && !draft.Exists && !w.HasRoomFor(draft) {
		return draft, ErrTooMany
	}
	return draft, err
}

// HasRoomFor reports whether a draft's share is within the limit, beside all the others that will remain.
func (w *Workspace) HasRoomFor(draft Draft) bool {
	others := slices.DeleteFunc(slices.Clone(w.shares), func(e share.Evaluation) bool {
		isThis := func(s *v1alpha1.WorkspaceShare) bool { return s.Name == e.Name }
		return !e.IsInForce() && !e.IsOverLimit || isThis(draft.Share) || slices.ContainsFunc(draft.Replaces, isThis)
	})
	return len(others) < share.MaxPerRouting
}

// Listed returns a draft's share as it is shown to its creator, including its URL.
func (w *Workspace) Listed(draft Draft) access.ListedShare {
	e, isCached := w.shareNamed(draft.Share.Name)
	if !isCached {
		e = share.Evaluation{WorkspaceShare: draft.Share, Until: draft.Share.Spec.ExpiresAt.Time, Phase: v1alpha1.SharePreparing}
	}
	entry := w.listedShare(e)
	entry.URL, entry.Secret = draft.URL, draft.secret
	return entry
}

func (w *Workspace) shareNamed(name string) (_ share.Evaluation, found bool) {
	if at := slices.IndexFunc(w.shares, func(e share.Evaluation) bool { return e.Name == name }); at >= 0 {
		return w.shares[at], true
	}
	return share.Evaluation{}, false
}

// identityOf is the same for two shares that open the same target to the same people.
func identityOf(spec *v1alpha1.WorkspaceShareSpec) string {
	link := spec.LinkDigest + spec.PathLinkDigest + spec.Path
	return fmt.Sprintf("%q %q %d %q %q %q", spec.Routing, spec.Endpoint, spec.Port, slices.Sorted(slices.Values(spec.Users)), slices.Sorted(slices.Values(spec.Groups)), link)
}

func (w *Workspace) twinsOf(spec *v1alpha1.WorkspaceShareSpec) []share.Evaluation {
	identity := identityOf(spec)
	return slices.DeleteFunc(slices.Clone(w.shares), func(e share.Evaluation) bool { return identityOf(&e.Spec) != identity })
}

// draftShare keeps one share for each target and set of people. The login service cannot edit a share, so a new end or note replaces it.
func (w *Workspace) draftShare(s *v1alpha1.WorkspaceShare) Draft {
	draft, identity := Draft{Share: s}, []string{identityOf(&s.Spec)}
	// A repeat asks for the same duration a moment later.
	tolerance := min(time.Minute, time.Second+s.Spec.ExpiresAt.Sub(w.now)/10)
	for _, twin := range w.twinsOf(&s.Spec) {
		isSame := twin.Spec.Note == s.Spec.Note && twin.Spec.AppHost == s.Spec.AppHost && twin.Until.Sub(s.Spec.ExpiresAt.Time).Abs() <= tolerance
		if isSame && twin.IsInForce() && !draft.Exists {
			draft.Share, draft.Exists = twin.WorkspaceShare, true
		} else {
			draft.Replaces, identity = append(draft.Replaces, twin.WorkspaceShare), append(identity, twin.Name)
		}
	}
	s.Name = naming.Object(w.name(), identity...)
	return draft
}

// draftLink derives the link's secret from the form's key, so that a repeated request can show the same link although nothing
// stores it. The share's end goes into the secret too, so that sending a form again never revives a link that was taken back.
func (w *Workspace) draftLink(s *v1alpha1.WorkspaceShare, duration, formKey string) (Draft, error) {
	target := w.TargetAt(share.HostHash(w.routing(), &s.Spec))
	if target == nil || target.URL == "" {
		return Draft{}, errors.New("a link needs an address, so start the workspace or open the port first")
	}
	if len(formKey) < minFormKey {
		formKey = rand.Text()
	}
	s.Name = naming.Object(w.name(), identityOf(&s.Spec), s.Spec.Note, duration, formKey)
	draft := Draft{Share: s}
	earlier, isRepeat := w.shareNamed(s.Name)
	if isRepeat {
		draft, s.Spec.ExpiresAt = Draft{Share: earlier.WorkspaceShare, Exists: true}, cmp.Or(earlier.Spec.ExpiresAt, s.Spec.ExpiresAt)
	}
	secret := access.LinkSecret(formKey, s.Name, s.Spec.ExpiresAt.Time)
	*linkDigestOf(&s.Spec) = access.LinkDigest(secret)
	if isRepeat && (!earlier.IsInForce() || identityOf(&earlier.Spec) != identityOf(&s.Spec)) {
		return Draft{}, errors.New("this form has made a link before, which no longer works; send it once more for a new one")
	}
	u, err := url.Parse(target.URL)
	if err != nil {
		return Draft{}, err
	} else if s.Spec.Path != "" {
		draft.URL, draft.secret = access.PathLinkURL("https://"+u.Host, secret, s.Spec.Path), secret
		return draft, nil
	}
	query := url.Values{access.ParamToken: {secret}}
	if path := u.RequestURI(); path != "/" {
		query.Set(access.ParamReturn, path)
	}
	draft.URL = "https://" + u.Host + access.LinkPath + "?" + query.Encode()
	return draft, nil
}

// SharesToRevoke returns the shares to delete for the name of a share or an endpoint, or for a port's number. Taking a share back
// also deletes its duplicates, and closing a port deletes all its shares.
func (w *Workspace) SharesToRevoke(name string) (shares []*v1alpha1.WorkspaceShare) {
	target := strings.TrimSpace(name)
	matches := func(e share.Evaluation) bool { return share.Target(&e.Spec) == target }
	named, found := w.shareNamed(target)
	switch {
	case found && !named.IsInForce():
		// Removing a share that does not work must not close a port that has been opened again since.
		return append(shares, named.WorkspaceShare)
	case found && share.NamesNobody(&named.Spec):
		target = share.Target(&named.Spec)
	case found:
		matches = func(e share.Evaluation) bool { return identityOf(&e.Spec) == identityOf(&named.Spec) }
	case w.TargetNamed(target) != nil:
		target = w.TargetNamed(target).Name
	}
	for _, e := range w.shares {
		if matches(e) && e.WorkspaceShare != named.WorkspaceShare {
			shares = append(shares, e.WorkspaceShare)
		}
	}
	if found {
		// It comes last, so that after an error a second try still finds the others by its name.
		shares = append(shares, named.WorkspaceShare)
	}
	return shares
}
