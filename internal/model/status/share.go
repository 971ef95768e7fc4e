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

// Served is the state of a routing at the end of a pass. The zero value will do for a share that is not in force.
type Served struct {
	Rendering *render.Rendering
	Children  child.Seen
	Status    *v1alpha1.WorkspaceRoutingStatus
}

// OfShare returns a share's status.
func (s Served) OfShare(eval share.Evaluation) v1alpha1.WorkspaceShareStatus {
	status := v1alpha1.WorkspaceShareStatus{Phase: eval.Phase, Message: eval.Message, ObservedGeneration: eval.Generation, ExpiresAt: &metav1.Time{Time: eval.Until}}
	if !eval.IsInForce() {
		return status
	}
	var found findings
	if eval.Spec.Port != 0 {
		status.URL, found = s.port(eval)
	} else {
		status.URL, found = s.endpoint(eval.Spec.Endpoint)
	}
	if secret := s.Rendering.PolicySecret(); secret == nil {
		found = append(found, problemFinding("the workspace's login is not being served; see its routing's message"))
	} else if c := s.Children[child.IDOf(secret)]; c.Fault != nil {
		found = append(found, blockingFaultFinding(c))
	}
	if why := share.WhyPathLinkWaits(&eval.Spec, s.Status); why != "" {
		found = append(found, waitingFor(why)...)
	}
	if asked := eval.Spec.ExpiresAt; asked != nil && asked.Unix() > eval.Until.Unix() {
		message := "it ends before spec.expiresAt, since shares.max_duration is " + s.Rendering.Config.Shares.MaxDuration.String()
		found = append(found, finding{info, v1alpha1.ReasonReady, message})
	}
	users := eval.Spec.Users
	if at := slices.IndexFunc(users, isInvalidUser); at >= 0 && s.Rendering.Config.OIDC.Identity != config.IdentityName {
		found = append(found, finding{info, v1alpha1.ReasonReady, fmt.Sprintf("%q lets nobody in, since it is not one email address", users[at])})
	}
	phase, why := found.worst()
	status.Phase, status.Message = v1alpha1.SharePhase(phase), why.message
	return status
}

// isInvalidUser reports whether a user is neither a ServiceAccount nor a single bare email address.
func isInvalidUser(user string) bool {
	address, err := mail.ParseAddress(user)
	return !strings.HasPrefix(user, access.AccountPrefix) && (err != nil || address.Address != user)
}

func waitingFor(what string) findings {
	return findings{{waiting, v1alpha1.ReasonWaitingForRouter, what}}
}

func (s Served) endpoint(name string) (url string, _ findings) {
	if s.Status.Phase == v1alpha1.PhaseStopped {
		return "", waitingFor("the workspace is stopped")
	}
	var why string
	for _, endpoints := range s.Status.ExposedEndpoints {
		if at := slices.IndexFunc(endpoints, func(e v1alpha1.ExposedEndpoint) bool { return e.Name == name }); at >= 0 {
			url, why = cmp.Or(url, endpoints[at].URL), max(why, endpoints[at].Message)
		}
	}
	if url == "" {
		return "", waitingFor(render.JoinNotes("the endpoint has no URL yet", why))
	}
	return url, nil
}

func (s Served) port(eval share.Evaluation) (url string, _ findings) {
	e := s.Rendering.Port(eval.Spec.Port)
	if e == nil {
		return "", nil
	} else if e.Problem != "" {
		return "", findings{problemFinding(e.Problem)}
	}
	c := s.Children[child.IDOf(e.Route)]
	if c.Presence != child.Ours && c.Fault != nil {
		return "", findings{blockingFaultFinding(c)}
	} else if why := s.Rendering.Config.WhyNoNewRoutes; c.Presence != child.Ours && why != "" {
		return "", waitingFor(why)
	} else if c.Presence != child.Ours {
		return "", waitingFor("waiting for the workspace's Service and login")
	}
	route := platform.Wrap(c.Object)
	switch admission := platform.AdmissionOf(s.Rendering.Config, route); {
	case route.Host() != render.HostOf(e.Origin):
		return "", findings{problemFinding("something else has changed the host of " + child.IDOf(e.Route).String())}
	case admission.State == platform.Rejected:
		return "", findings{problemFinding(admission.Detail)}
	// A published URL is kept when the router stops reporting status, because such a router usually keeps serving.
	case admission.State == platform.Accepted || eval.Status.URL == e.Origin:
		return e.Origin, nil
	default:
		return "", waitingFor("waiting for " + admission.Detail)
	}
}
