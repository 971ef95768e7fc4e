package status

import (
	"cmp"
	"fmt"
	"net/mail"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Served is how a pass has left a routing, as its shares see it. Only a share that is in force needs it.
type Served struct {
	Rendering *render.Rendering
	Children  child.Seen
	Status    *v1alpha1.WorkspaceRoutingStatus
}

// OfShare returns a share's status.
func (s Served) OfShare(v share.Evaluation) v1alpha1.WorkspaceShareStatus {
	status := v1alpha1.WorkspaceShareStatus{Phase: v.Phase, Message: v.Message, ObservedGeneration: v.Generation, ExpiresAt: &metav1.Time{Time: v.Until}}
	if !v.IsInForce() {
		return status
	}
	var found findings
	if v.Spec.Port != 0 {
		status.URL, found = s.port(v)
	} else {
		status.URL, found = s.endpoint(v.Spec.Endpoint)
	}
	if secret := s.Rendering.PolicySecret(); secret == nil {
		found = append(found, ofProblem("the workspace's login is not being served; see its routing's message"))
	} else if c := s.Children[child.IDOf(secret)]; c.Fault != nil {
		found = append(found, holdingUp(c))
	}
	if asked := v.Spec.ExpiresAt; asked != nil && asked.Unix() > v.Until.Unix() {
		found = append(found, finding{noted, v1alpha1.ReasonReady, "it ends before spec.expiresAt, since shares.max_duration is " + s.Rendering.Config.Shares.MaxDuration.String()})
	}
	if at := slices.IndexFunc(v.Spec.Users, isNoAddress); at >= 0 && s.Rendering.Config.OIDC.Identity != config.IdentityName {
		found = append(found, finding{noted, v1alpha1.ReasonReady, fmt.Sprintf("%q lets nobody in, since it is not one email address", v.Spec.Users[at])})
	}
	phase, why := found.worst()
	status.Phase, status.Message = v1alpha1.SharePhase(phase), why.message
	return status
}

func isNoAddress(user string) bool {
	address, err := mail.ParseAddress(user)
	return !strings.HasPrefix(user, access.AccountPrefix) && (err != nil || address.Address != user)
}

func awaiting(what string) findings {
	return findings{{waiting, v1alpha1.ReasonWaitingForRouter, what}}
}

func (s Served) endpoint(name string) (url string, _ findings) {
	if s.Status.Phase == v1alpha1.PhaseStopped {
		return "", awaiting("the workspace is stopped")
	}
	var why string
	for _, endpoints := range s.Status.ExposedEndpoints {
		if at := slices.IndexFunc(endpoints, func(e v1alpha1.ExposedEndpoint) bool { return e.Name == name }); at >= 0 {
			url, why = cmp.Or(url, endpoints[at].URL), max(why, endpoints[at].Message)
		}
	}
	if url == "" {
		return "", awaiting(render.JoinNotes("the endpoint has no URL yet", why))
	}
	return url, nil
}

func (s Served) port(v share.Evaluation) (url string, _ findings) {
	e := s.Rendering.Port(v.Spec.Port)
	if e == nil {
		return "", nil
	} else if e.Problem != "" {
		return "", findings{ofProblem(e.Problem)}
	}
	c := s.Children[child.IDOf(e.Route)]
	if c.Presence != child.Ours && c.Fault != nil {
		return "", findings{holdingUp(c)}
	} else if c.Presence != child.Ours {
		return "", awaiting("waiting for the workspace's Service and login")
	}
	switch route := platform.Wrap(c.Object); {
	case route.Host() != render.HostOf(e.Origin):
		return "", findings{ofProblem("something else has changed the host of " + child.IDOf(e.Route).String())}
	case platform.AdmissionOf(s.Rendering.Config, route).State == platform.Rejected:
		return "", findings{ofProblem(route.Admission().Detail)}
	// A router that has fallen silent usually serves on.
	case platform.AdmissionOf(s.Rendering.Config, route).State == platform.Accepted || v.Status.URL == e.Origin:
		return e.Origin, nil
	default:
		return "", awaiting("waiting for " + route.Admission().Detail)
	}
}
