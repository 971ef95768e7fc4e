package directory

import (
	"cmp"
	"errors"
	"fmt"
	"net/mail"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/attribute"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// These limits match those in the WorkspaceShare CRD.
const (
	maxPeople     = 32
	maxNoteLength = 200
)

// WhyNoShares explains why the workspace cannot have shares, or returns "" if it can.
func (w *Workspace) WhyNoShares() string {
	if hasOpenShiftsLogin(w.routing()) {
		return "the workspace is in class openshift-oauth, which has no sharing; its owner can change the class to oidc, if the admin allows that class, and it keeps its addresses and its people"
	} else if w.Limits().MaxDuration == 0 {
		return "sharing is not set up here; the admin can find the cause in the login service's log"
	}
	return w.evaluator.WhyNoShares()
}

// Limits returns the admin's settings for shares.
func (w *Workspace) Limits() config.Shares { return w.evaluator.Config.Shares }

// specOf validates and normalises a user's input. A link gets a placeholder as its digest.
func (w *Workspace) specOf(input access.NewShare) (spec v1alpha1.WorkspaceShareSpec, _ error) {
	if why := w.WhyNoShares(); why != "" {
		return spec, errors.New(why)
	}
	typed := access.CleanName(input.Target)
	target := w.TargetNamed(typed)
	spec = v1alpha1.WorkspaceShareSpec{Routing: w.routing().Name, Note: strings.Join(strings.Fields(input.Note), " ")}
	if target != nil && !target.OnDemand {
		spec.Endpoint = target.Name
	} else if spec.Port = access.PortOf(typed); spec.Port == 0 {
		return spec, fmt.Errorf("%.100q is neither a public endpoint of this workspace nor a port from 1 to 65535", input.Target)
	}
	switch spec.Path = pathOf(input.Path); {
	case input.Path != "" && spec.Path == "":
		return spec, errors.New("give the path that the link is for, such as /hooks/git, or / for all")
	case input.Link:
		*linkDigestOf(&spec) = access.LinkDigest("")
	}
	var usersErr, groupsErr, expiryErr, hostErr error
	spec.Users, usersErr = normalizeNames(input.Users, w.parseUser)
	spec.Groups, groupsErr = normalizeNames(input.Groups, func(group string) (string, error) { return group, nil })
	spec.ExpiresAt, expiryErr = w.expiryOf(input)
	spec.AppHost, hostErr = appHostOf(input.AppHost, target)
	if err := cmp.Or(expiryErr, usersErr, groupsErr); err != nil {
		return spec, err
	}
	switch why := w.evaluator.Refusal(&spec); {
	case spec.Port == 0 && share.NamesNobody(&spec) && typed != spec.Endpoint:
		return spec, fmt.Errorf("port %s is that of endpoint %q, so it does not have to be opened; use that endpoint's address, or share it", typed, spec.Endpoint)
	case why != "":
		return spec, errors.New(why)
	case spec.Port == 0 && share.NamesNobody(&spec):
		return spec, errors.New("name at least one person or group")
	case hostErr != nil:
		return spec, hostErr
	case spec.Port != 0 && w.IsStopped():
		return spec, errors.New("the workspace is stopped, so none of its ports can be opened")
	case utf8.RuneCountInString(spec.Note) > maxNoteLength:
		return spec, fmt.Errorf("a note may have %d characters", maxNoteLength)
	}
	return spec, nil
}

// pathOf returns a link's path as it is stored. People often leave out the first slash.
func pathOf(typed string) string {
	if typed = access.CleanName(typed); typed != "" && typed[0] != '/' {
		return "/" + typed
	}
	return typed
}

// linkDigestOf returns the field for the digest of a share's link, which depends on whether the share has a path.
func linkDigestOf(spec *v1alpha1.WorkspaceShareSpec) *string {
	if spec.Path != "" {
		return &spec.PathLinkDigest
	}
	return &spec.LinkDigest
}

// appHostOf returns the value to store, which is empty for the default. A share of a port that is open takes over the port's own
// setting, so that this does not change when the share that opened the port ends.
func appHostOf(typed string, target *Target) (string, error) {
	switch typed = strings.ToLower(strings.TrimSpace(typed)); {
	case typed != "" && target != nil && !target.OnDemand:
		return "", fmt.Errorf("the app's host can be chosen only for a port; endpoint %q has the attribute appHost for that", target.Name)
	case typed == attribute.Public || typed == "" && target != nil && target.AppHost == attribute.Public:
		return attribute.Public, nil
	case typed != "" && typed != attribute.Localhost:
		return "", fmt.Errorf("the app's host has to be localhost or public, not %.100q", typed)
	}
	return "", nil
}

// normalizeNames cleans and parses each name, and drops blank ones and duplicates.
func normalizeNames(typed []string, parse func(string) (string, error)) (names []string, err error) {
	for _, text := range typed {
		name := access.CleanName(text)
		if name == "" {
			continue
		} else if name, err = parse(name); err != nil {
			return nil, err
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		if len(name) > access.MaxNameLength || len(names) > maxPeople {
			return nil, fmt.Errorf("a share may name %d people and as many groups, each in up to %d characters", maxPeople, access.MaxNameLength)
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
		return nil, fmt.Errorf("a share may last %s at most here", access.FormatDuration(limit))
	}
	return &metav1.Time{Time: w.now.Add(lifetime).Truncate(time.Second)}, nil
}
