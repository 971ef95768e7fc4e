package sleep

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
	"github.com/workspace-routing/workspace-routing/internal/policy"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Never is the value of spec.sleepAfter for a workspace that is not to sleep.
const Never = "never"

// idleTimePattern has the durations that the CRD accepts.
var idleTimePattern = regexp.MustCompile(`^([1-9][0-9]{0,3}d([0-9]{1,4}[hms])*|([0-9]{1,6}([.][0-9]+)?[hms])+)$`)

// ParseAfter reads a value of spec.sleepAfter. The result is negative for never.
func ParseAfter(text string) (time.Duration, error) {
	if strings.EqualFold(text, Never) {
		return -1, nil
	}
	d, err := access.ParseDuration(text)
	if err != nil || d < access.MinIdleTime || len(text) > 24 || !idleTimePattern.MatchString(strings.ToLower(text)) {
		return -1, fmt.Errorf("%.40q is not a duration of at least %s, such as 30m, 8h or 2d, or never", text, access.MinIdleTime)
	}
	return d, nil
}

// Rule is the idle time of a workspace. If After is zero it has none, and Reason and Message say why.
type Rule struct {
	After           time.Duration
	Reason, Message string
}

// RuleFor works out a routing's idle time. sibling names another routing that selects the same pods, or is empty.
func RuleFor(routing *v1alpha1.WorkspaceRouting, cfg *config.Config, sibling string) Rule {
	after, source := cfg.Sleep.After, "the admin's sleep.after"
	if routing.Spec.SleepAfter != "" {
		// The CRD has validated the value. One that still does not parse counts as never.
		after, _ = ParseAfter(routing.Spec.SleepAfter)
		source = "spec.sleepAfter"
	}
	// Only an idle time of the routing's own accepts that some use goes unnoticed. The admin's cap on never does not.
	acceptsUnseenUse := routing.Spec.SleepAfter != "" && after > 0
	if limit := cfg.Sleep.MaxAfter; limit > 0 && (after < 0 || after > limit) {
		after = limit
	}
	switch hasSidecar, unseen := visibility(routing, cfg, sibling); {
	case after < 0:
		return Rule{Reason: v1alpha1.ReasonNever, Message: "it does not sleep, because " + source + " is never"}
	case !hasSidecar:
		return Rule{Reason: v1alpha1.ReasonUseNotVisible, Message: "it does not sleep, because it has no endpoint behind the login, and so no sidecar that could see its use"}
	case unseen != "" && !acceptsUnseenUse:
		return Rule{Reason: v1alpha1.ReasonUseNotVisible, Message: "it does not sleep, because the sidecar cannot see the use of " + unseen +
			"; to let it sleep all the same, its owner has to set a duration in spec.sleepAfter"}
	}
	return Rule{After: after.Truncate(time.Second)}
}

// visibility reports whether any traffic passes the sidecar, and names the first way in that does not.
func visibility(routing *v1alpha1.WorkspaceRouting, cfg *config.Config, sibling string) (hasSidecar bool, unseen string) {
	for e := range policy.Endpoints(routing) {
		switch {
		case e.Exposure == v1alpha1.ExposureNone:
		case e.IsPublic() && (e.IsSecure() && e.Protocol != v1alpha1.ProtocolUDP || cfg.ProtectAll && e.IsHTTP()):
			hasSidecar = true
		case unseen != "":
		case e.IsPublic() && e.IsHTTP():
			unseen = fmt.Sprintf("the open endpoint %q", e.Name)
		default:
			unseen = fmt.Sprintf("the internal endpoint %q", e.Name)
		}
	}
	if unseen == "" && sibling != "" {
		unseen = "WorkspaceRouting " + sibling + ", which selects the same pods"
	}
	return hasSidecar, unseen
}

// PolicyFor returns the part of the sidecar's policy that is about sleep, or nil.
func PolicyFor(s *v1alpha1.SleepStatus, usage delivery.Usage, cfg *config.Config) *access.Sleep {
	if s == nil || s.After == nil {
		return nil
	}
	// Only a sidecar that has restarted has to be told of the pod's own hold. Telling it always would cost a write for each renewal.
	if !usage.IsComplete || !lacksStoredHold(usage, s) {
		s = &v1alpha1.SleepStatus{After: s.After, BackOff: s.BackOff, Holds: slices.DeleteFunc(slices.Clone(s.Holds), isPods)}
	}
	return &access.Sleep{AfterSeconds: int64(s.After.Seconds()), MaxHoldSeconds: int64(cfg.Sleep.MaxHold.Seconds()), HeldUntil: max(heldUntil(s).Unix(), 0)}
}
