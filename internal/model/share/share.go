// Package share decides whether each WorkspaceShare is in force, and until when. The controller and the login service both use it,
// so the admin's limits apply however a share was created.
package share

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/attribute"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
	"github.com/workspace-routing/workspace-routing/internal/model/times"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/policy"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	// MaxPerRouting limits the shares in force for one routing, and with them the routes for ports on demand.
	MaxPerRouting = 32
	// maxNameBytes limits the names in those shares, which have to fit into the policy's Secret beside the routing's own.
	maxNameBytes = 256 << 10

	ownerIsBlocked = "an admin has blocked the workspace's owner"
)

// Evaluation is the state of a share at one moment.
type Evaluation struct {
	*v1alpha1.WorkspaceShare
	// Until is when the share ends, limited by shares.max_duration and rounded down to a second.
	Until time.Time
	// Phase and Message are set only if the share is not in force.
	Phase   v1alpha1.SharePhase
	Message string
	// IsOverLimit means that the share would be in force if the routing had fewer than MaxPerRouting others.
	IsOverLimit bool
	// DeleteAt is when the controller deletes the share.
	DeleteAt time.Time
}

// IsInForce reports whether the share grants access.
func (v Evaluation) IsInForce() bool { return v.Phase == "" }

// Target names what a share opens: an endpoint, or a port by its number.
func Target(spec *v1alpha1.WorkspaceShareSpec) string {
	return cmp.Or(spec.Endpoint, strconv.Itoa(int(spec.Port)))
}

// Evaluator evaluates the shares of one routing.
type Evaluator struct {
	// Routing is nil if the routing that the shares name does not exist.
	Routing *v1alpha1.WorkspaceRouting
	// Additions are the routing's pod additions. The controller passes the rendered ones, which may be newer than the status.
	Additions *v1alpha1.PodAdditions
	Config    *config.Config
	// Blocks end the shares of a workspace whose owner is blocked, or was blocked after they were made.
	Blocks revocation.Blocks
}

// Evaluate evaluates a routing's shares, the oldest first. If there are too many, the oldest stay in force.
func (w Evaluator) Evaluate(shares []*v1alpha1.WorkspaceShare, now time.Time) []Evaluation {
	shares = slices.SortedFunc(slices.Values(shares), func(a, b *v1alpha1.WorkspaceShare) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	evaluations, inForce, size := make([]Evaluation, len(shares)), 0, 0
	for i, s := range shares {
		v := w.evaluate(s, now)
		if v.IsInForce() {
			names, _ := json.Marshal(People(&s.Spec)) // Strings always encode.
			switch {
			case inForce == MaxPerRouting:
				v.IsOverLimit = true
				v.Phase, v.Message = v1alpha1.ShareFailed, fmt.Sprintf("a workspace may have %d shares and open ports at a time; remove one", MaxPerRouting)
			case size+len(names) > maxNameBytes:
				v.Phase, v.Message = v1alpha1.ShareFailed, fmt.Sprintf("the names in a workspace's shares may take %d KiB in all; remove a share", maxNameBytes>>10)
			default:
				inForce, size = inForce+1, size+len(names)
			}
		}
		evaluations[i] = v
	}
	return evaluations
}

// End returns when a share ends, limited by shares.max_duration.
func End(s *v1alpha1.WorkspaceShare, cfg *config.Config) time.Time {
	end := s.CreationTimestamp.Add(cfg.Shares.MaxDuration)
	if asked := s.Spec.ExpiresAt; asked != nil && asked.Time.Before(end) {
		end = asked.Time
	}
	return end.Truncate(time.Second)
}

func (w Evaluator) evaluate(s *v1alpha1.WorkspaceShare, now time.Time) Evaluation {
	// A share that has ended stays for the grace period, so that its owner can read its status.
	v := Evaluation{WorkspaceShare: s, Until: End(s, w.Config)}
	v.DeleteAt = times.Latest(v.Until, s.CreationTimestamp.Time).Add(w.Config.GracePeriod)
	switch {
	case !now.Before(v.Until):
		v.Phase, v.Message = v1alpha1.ShareExpired, "it ended at "+v.Until.UTC().Format(time.RFC3339)
	case w.Routing == nil:
		// A restore may create a share before its routing.
		v.Phase, v.Message, v.DeleteAt = v1alpha1.SharePreparing, "there is no WorkspaceRouting "+s.Spec.Routing+" in this namespace", s.CreationTimestamp.Add(w.Config.GracePeriod)
	case w.Blocks.EndsShare(w.owner(), s.CreationTimestamp.Time):
		// It is deleted at once, so that it cannot come back with a restore of the cluster's objects or a change of owner.
		v.Phase, v.Message, v.DeleteAt = v1alpha1.ShareExpired, ownerIsBlocked, now
	case whyNotThisRouting(s, w.Routing) != "":
		v.Phase, v.Message = v1alpha1.ShareFailed, whyNotThisRouting(s, w.Routing)
	case s.Spec.Port != 0 && w.Routing.Spec.Stopped:
		v.Phase, v.Message = v1alpha1.SharePreparing, "the workspace is stopped"
		if stopped := w.Routing.Status.StoppedAt; stopped == nil || !s.CreationTimestamp.After(stopped.Time) {
			v.Phase, v.DeleteAt = v1alpha1.ShareExpired, now
		}
	case mayHaveRestarted(s, w.Routing) || predatesRestart(s, w.Routing):
		v.Phase, v.Message = v1alpha1.ShareFailed, closedByRestart
	default:
		if v.Message = w.Refusal(&s.Spec); v.Message != "" {
			v.Phase = v1alpha1.ShareFailed
		}
	}
	return v
}

func (w Evaluator) owner() access.Identity {
	return revocation.Named(w.Routing.Spec.Access.Owner, w.Config)
}

// WhyNoShares says why the routing cannot have any share, or returns empty if it can.
func (w Evaluator) WhyNoShares() string {
	if isBlocked, _ := w.Blocks.Of(w.owner()); isBlocked {
		return ownerIsBlocked
	}
	if policy.SidecarPort(w.Additions) == 0 {
		return "the workspace has no endpoint behind the login; sharing needs a secure one, in class oidc"
	}
	return ""
}

// Refusal says why the routing cannot have a share with this spec, or returns empty if it can.
func (w Evaluator) Refusal(spec *v1alpha1.WorkspaceShareSpec) string {
	switch {
	case w.WhyNoShares() != "":
		return w.WhyNoShares()
	case HasLink(spec) && !w.Config.Shares.Links:
		return "links are switched off here; the admin can set shares.links"
	case pathRefusal(spec) != "":
		return pathRefusal(spec)
	case spec.Port != 0:
		return w.portRefusal(spec.Port)
	}
	switch e := w.find(func(e *v1alpha1.Endpoint) bool { return e.Name == spec.Endpoint }); {
	case e == nil:
		return fmt.Sprintf("the workspace has no endpoint %q", spec.Endpoint)
	case !e.IsPublic() || e.Protocol == v1alpha1.ProtocolUDP || !e.IsHTTP() && !e.IsSecure():
		return fmt.Sprintf("endpoint %q has no public URL", e.Name)
	case !e.IsSecure() && !w.Config.ProtectAll:
		return fmt.Sprintf("endpoint %q has no login, so anyone can open it already", e.Name)
	case !e.IsHTTP() && HasLink(spec):
		return fmt.Sprintf("endpoint %q is not for browsers, so a link cannot open it", e.Name)
	}
	return ""
}

// pathRefusal repeats the CRD's rules, since a share that broke them could open more than its path.
func pathRefusal(spec *v1alpha1.WorkspaceShareSpec) string {
	switch {
	case spec.Path == "" && spec.PathLinkDigest == "":
		return ""
	case spec.PathLinkDigest == "" || spec.LinkDigest != "" || len(spec.Users)+len(spec.Groups) > 0:
		return "a path can be shared only by a link of its own, and not with users or groups"
	}
	if err := access.CheckLinkPath(spec.Path); err != nil {
		return err.Error()
	}
	return ""
}

func (w Evaluator) portRefusal(port int32) string {
	listed := w.find(func(e *v1alpha1.Endpoint) bool { return e.TargetPort == port && e.Protocol != v1alpha1.ProtocolUDP })
	switch {
	case !w.Config.Shares.Ports:
		return "ports on demand are switched off here; the admin can set shares.ports"
	case port == policy.SidecarPort(w.Additions):
		return fmt.Sprintf("port %d is the login's own", port)
	case listed != nil:
		return fmt.Sprintf("port %d is that of endpoint %q, which says who can reach it", port, listed.Name)
	}
	return ""
}

// find returns the first matching endpoint in a stable order, so that messages do not change between passes.
func (w Evaluator) find(matches func(*v1alpha1.Endpoint) bool) *v1alpha1.Endpoint {
	for e := range policy.Endpoints(w.Routing) {
		if matches(e) {
			return e
		}
	}
	return nil
}

// HostHash returns the hash that identifies the hosts of the shared endpoint or port.
func HostHash(routing *v1alpha1.WorkspaceRouting, spec *v1alpha1.WorkspaceShareSpec) string {
	id := naming.WorkspaceID(routing.Spec.WorkspaceID, routing.Name)
	if spec.Port != 0 {
		return naming.PortHash(routing.Namespace, id, spec.Port)
	}
	return naming.HostHash(routing.Namespace, id, spec.Endpoint)
}

// InForce returns the shares that are in force, in the form that the policy builder takes.
func InForce(routing *v1alpha1.WorkspaceRouting, evaluations []Evaluation) (shares []policy.Share) {
	for _, v := range evaluations {
		if !v.IsInForce() {
			continue
		}
		s := policy.Share{
			Share:    access.Share{People: People(&v.Spec), Link: strings.ToLower(v.Spec.LinkDigest), Until: v.Until.Unix()},
			HostHash: HostHash(routing, &v.Spec), Port: v.Spec.Port, WantsPublicHost: v.Spec.AppHost == attribute.Public,
		}
		if v.Spec.PathLinkDigest != "" {
			s.PathLink = &access.PathLink{Name: v.Name, Digest: strings.ToLower(v.Spec.PathLinkDigest), Path: v.Spec.Path, Until: s.Until}
		}
		shares = append(shares, s)
	}
	return shares
}

// People returns the users and groups that a share names.
func People(spec *v1alpha1.WorkspaceShareSpec) access.People {
	return access.People{Users: spec.Users, Groups: spec.Groups}
}

// NamesNobody reports whether a share only opens a port.
func NamesNobody(spec *v1alpha1.WorkspaceShareSpec) bool {
	return len(spec.Users) == 0 && len(spec.Groups) == 0 && !HasLink(spec)
}

// HasLink reports whether a share has a link of either kind.
func HasLink(spec *v1alpha1.WorkspaceShareSpec) bool {
	return spec.LinkDigest != "" || spec.PathLinkDigest != ""
}

// WhyPathLinkWaits says why a share's path link, though in force, does not work at a routing's pods, or returns empty.
func WhyPathLinkWaits(spec *v1alpha1.WorkspaceShareSpec, status *v1alpha1.WorkspaceRoutingStatus) string {
	applied := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionPolicyApplied)
	if spec.PathLinkDigest != "" && applied != nil && applied.Reason == v1alpha1.ReasonSidecarOutdated {
		return "the workspace has been running since before an upgrade, and takes no link for a path until its owner stops and starts it"
	}
	return ""
}
