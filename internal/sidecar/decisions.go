package sidecar

import (
	"maps"
	"slices"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// decision is a decision of the login service, with the caller that it is about. It lets the caller in before the policy does.
type decision struct {
	*access.Decision
	who access.Identity
}

// replaces reports whether d is about the same caller as old and covers all of its apps. So decisions do not pile up,
// and a token's decision, which covers one host, leaves a browser's wider one in force.
func (d decision) replaces(old decision) bool {
	for origin := range old.Apps {
		if _, found := d.Apps[origin]; !found {
			return false
		}
	}
	return d.who.User == old.who.User && d.who.Link == old.who.Link
}

func (d decision) isExpired() bool { return time.Since(d.At) >= access.DecisionLifetime }

const (
	// historyLength is longer than an outdated decision can be used: the login service notices a dead connection to the API server
	// within a minute, the clocks may differ by access.ClockLeeway, and then comes access.DecisionLifetime.
	historyLength = 6 * time.Minute
	// maxHistoryBytes limits the memory for the earlier policies, measured as JSON.
	maxHistoryBytes = 1 << 20
)

// history holds the policies that were in force recently, so that an outdated decision cannot give back what a newer policy has
// taken away. It compares what they allow, and not the times that other machines have stated.
type history struct {
	replaced []replacedPolicy
	// completeAt is when the history will be complete again, after a policy had to be dropped early.
	completeAt time.Time
}

type replacedPolicy struct {
	access.Policy
	size      int
	keepUntil time.Time
}

func (h *history) add(replaced *secret, now time.Time) {
	h.replaced = append(h.replaced, replacedPolicy{replaced.stored, len(replaced.policyJSON), now.Add(historyLength)})
	size := 0
	for i, p := range slices.Backward(h.replaced) {
		if size += p.size; size > maxHistoryBytes {
			h.completeAt, h.replaced = p.keepUntil, slices.Delete(h.replaced, 0, i+1)
			break
		}
	}
}

func (h *history) dropExpired(now time.Time) {
	h.replaced = slices.DeleteFunc(h.replaced, func(p replacedPolicy) bool { return now.After(p.keepUntil) })
}

// withoutRevoked returns a decision without the apps that an earlier policy allowed its caller.
func (h *history) withoutRevoked(d decision, current *access.Policy, now time.Time) decision {
	remaining := *d.Decision
	remaining.Apps = maps.Clone(d.Apps)
	maps.DeleteFunc(remaining.Apps, func(origin string, app access.AllowedApp) bool {
		allows := func(p replacedPolicy) bool { return p.Allows(d.who, origin, app, d.At) }
		return !current.Allows(d.who, origin, app, d.At) && (now.Before(h.completeAt) || slices.ContainsFunc(h.replaced, allows))
	})
	return decision{&remaining, d.who}
}
