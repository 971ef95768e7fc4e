package login

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/revocations"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
)

const (
	// maxEndedLogins is the number of entries that the CRD allows in one WorkspaceSignOut.
	maxEndedLogins = 256
	// recordTimeout limits how long a person waits for an API server that does not respond.
	recordTimeout = 10 * time.Second
	// expiryMargin keeps an entry for a while after its login has expired, because clocks differ and a code can be redeemed late.
	expiryMargin = codeLifetime
)

var (
	// recordLimit covers the writes for one person.
	recordLimit = rateLimit{1, 20}
	// conflictBackoff has enough steps and jitter for a burst of writes for one person, from several replicas.
	conflictBackoff = wait.Backoff{Steps: 12, Duration: 10 * time.Millisecond, Factor: 1.4, Jitter: 2}

	errNoRecords      = errors.New("the CRD or the permissions for WorkspaceSignOuts are missing")
	errRecordIsFull   = fmt.Errorf("the user's WorkspaceSignOut has reached its limit of %d entries", maxEndedLogins)
	errTooManyRecords = errors.New("the user has signed out too often in a short time")
)

// clusterRevocations is the revocationStore that keeps one WorkspaceSignOut for each person.
type clusterRevocations struct {
	*revocations.Store
	client    *kube.Client
	namespace string
	writes    *userLimiter
}

func newClusterRevocations(c *kube.Client, namespace string) *clusterRevocations {
	return &clusterRevocations{revocations.New(c, namespace, revocations.LoginVerbs), c, namespace, newUserLimiter(recordLimit)}
}

func (c *clusterRevocations) keyOf(who access.Identity) client.ObjectKey {
	return client.ObjectKey{Namespace: c.namespace, Name: directory.ObjectNameOf(who)}
}

func (c *clusterRevocations) SignOutsOf(who access.Identity) []v1alpha1.EndedLogin {
	if entry := c.SignOutStore.Get(c.keyOf(who)); entry != nil {
		return entry.Value.Logins
	}
	return nil
}

func (c *clusterRevocations) Record(ctx context.Context, who access.Identity, logins []v1alpha1.EndedLogin) error {
	key, cached := c.keyOf(who), c.SignOutsOf(who)
	switch {
	case !c.SignOutStore.IsEnabled():
		return errNoRecords
	// A repeated request is not counted, so that the holder of an ended login cannot use up the person's rate limit.
	case !slices.ContainsFunc(logins, func(login v1alpha1.EndedLogin) bool { return !hasLogin(cached, login) }):
		return nil
	case !c.writes.allow(key.Name):
		return errTooManyRecords
	}
	// The write goes on if the person closes the tab, which people often do right after signing out.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	var record *v1alpha1.WorkspaceSignOut
	var allFit bool
	err := retry.OnError(conflictBackoff, isLostRace, func() error {
		record = &v1alpha1.WorkspaceSignOut{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		if err := c.client.Get(ctx, key, record); client.IgnoreNotFound(err) != nil {
			return err
		}
		record.Spec.User = who.User
		record.Spec.Logins, allFit = mergeLogins(record.Spec.Logins, logins, time.Now())
		if record.ResourceVersion == "" {
			return c.client.Create(ctx, record)
		}
		return c.client.Update(ctx, record)
	})
	if err != nil {
		return fmt.Errorf("write WorkspaceSignOut %s: %w", key, err)
	}
	// This replica should refuse the login by the time that it responds. If its cache is slow, the write has still succeeded.
	kube.WaitForCache(ctx, func() bool { return c.SignOutStore.Reflects(kube.Wrote(record)) })
	if !allFit {
		return errRecordIsFull
	}
	return nil
}

// isLostRace reports whether another replica has written the object, or the controller has deleted it, since we read it.
func isLostRace(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

// mergeLogins drops the stored entries that have expired, and adds the new ones in order for as long as they fit. It never
// makes room by dropping an entry that is in force, since that would make an ended login valid again.
func mergeLogins(stored, added []v1alpha1.EndedLogin, now time.Time) (merged []v1alpha1.EndedLogin, allFit bool) {
	merged = slices.DeleteFunc(slices.Clone(stored), func(login v1alpha1.EndedLogin) bool { return !login.ExpiresAt.After(now) })
	for _, login := range added {
		if hasLogin(merged, login) {
			continue
		} else if len(merged) >= maxEndedLogins {
			return merged, false
		}
		merged = append(merged, login)
	}
	return merged, true
}

// entryExpiry returns when the entry for an ended login can go. The token that was presented may outlast today's lifetime, if
// the admin has shortened that.
func entryExpiry(tokenExpiry time.Time, lifetime time.Duration) metav1.Time {
	return metav1.NewTime(time.Now().Add(max(lifetime, time.Until(tokenExpiry)) + expiryMargin))
}
