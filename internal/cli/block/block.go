// Package block is the admin's side of WorkspaceBlocks: it writes them, waits for the controller, and reports which workspaces
// have confirmed. Only this file makes requests. The others hold the decisions and the texts.
package block

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/cli/admin"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

const (
	pollInterval = 200 * time.Millisecond
	// maxClockWait is how long unblock waits for the API server's clock to pass unblockedAt, which usually takes up to 2 s.
	maxClockWait = time.Minute
)

// Admin runs the commands with an admin's credentials.
type Admin struct {
	admin.Installation
	Out io.Writer
	// Timeout limits the wait for the workspaces to confirm.
	Timeout time.Duration
	// ShowAll names every workspace in a report, instead of the first few in each state.
	ShowAll bool
}

// Block puts a person or a ServiceAccount out. It returns an error unless every workspace has confirmed.
func (a *Admin) Block(ctx context.Context, typed string) error {
	settings, err := a.ReadSettings(ctx)
	if err != nil {
		return err
	}
	who, err := parseName(typed, settings)
	if err != nil {
		// OpenShift's user names need no @, so the admin may mean someone in the class that a block does not affect.
		if found, findErr := a.findMentions(ctx, who); findErr == nil && who.User != "" {
			a.print(found.unaffectedNote(a.ShowAll))
		}
		return err
	}
	p, _, err := a.apply(ctx, who, planBlock)
	if err != nil {
		return err
	}
	a.print(describeChange(p.awaited, len(p.writes) > 0) + "\n")
	unconfirmed := a.awaitStatus(ctx, p.awaited)
	if found, err := a.findMentions(ctx, who); err != nil {
		a.print(fmt.Sprintf("\nNote: the name has not been checked for a typo, nor against workspaces in class %s: %v\n", naming.OpenShiftOAuthClass, err))
	} else {
		a.print(found.unaffectedNote(a.ShowAll) + found.typoNote())
	}
	return unconfirmed
}

// Unblock lets a person or a ServiceAccount log in again. It returns an error unless every workspace has confirmed.
func (a *Admin) Unblock(ctx context.Context, typed string) error {
	settings, err := a.ReadSettings(ctx)
	if err != nil {
		return err
	}
	// A block that was made with kubectl can have a name that matches nobody, and can be lifted all the same.
	who, nameErr := parseName(typed, settings)
	p, all, err := a.apply(ctx, who, planUnblock)
	switch {
	case p.awaited == nil && nameErr != nil:
		return nameErr
	case err != nil:
		return err
	case p.awaited == nil:
		blocked := admin.Spelling{Who: who}
		for _, b := range all {
			blocked.AddNames(b.Spec.User)
		}
		a.print(fmt.Sprintf("%q is not blocked, so nothing has changed.%s\n", who.User, blocked.Hint()))
		return nil
	}
	a.print(describeChange(p.awaited, len(p.writes) > 0) + "\n")
	return errors.Join(a.awaitStatus(ctx, p.awaited), a.awaitSecondAfter(ctx, p.awaited.Spec.UnblockedAt.Time))
}

// List prints every block, including the lifted ones.
func (a *Admin) List(ctx context.Context) error {
	if _, err := a.ReadSettings(ctx); err != nil {
		return err
	}
	all, err := a.ListBlocks(ctx, a.Out)
	if err != nil {
		return a.withAdvice(err)
	}
	a.print(formatList(all))
	return nil
}

func (a *Admin) print(text string) { _, _ = io.WriteString(a.Out, text) }

// parseName also says what to do about a link.
func parseName(typed string, settings admin.Settings) (access.Identity, error) {
	who, err := admin.ParseName(typed, settings.KnownBy)
	if errors.Is(err, admin.ErrLink) {
		err = errors.New("a link cannot be blocked: delete its WorkspaceShare, or block the workspace's owner")
	}
	return who, err
}

// withAdvice says what to do about an error from a request for blocks.
func (a *Admin) withAdvice(err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return errors.New("the cluster has no CRD for WorkspaceBlocks: upgrade the installation, with its CRDs and RBAC, to this release")
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w\nAsk a cluster admin for the verbs get, list, create and update on workspaceblocks in namespace %s, or name the controller's namespace with -n", err, a.Namespace)
	}
	return err
}

// serverTime returns the API server's time, in whole seconds. That clock also stamps shares, and the admin's own may be wrong.
func (a *Admin) serverTime(ctx context.Context) (time.Time, error) {
	probe := &v1alpha1.WorkspaceBlock{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, GenerateName: "clock-"}, Spec: v1alpha1.WorkspaceBlockSpec{User: "nobody"}}
	err := a.Client.Create(ctx, probe, client.DryRunAll)
	return probe.CreationTimestamp.Time, err
}

// apply makes a plan from the stored blocks and writes it. It starts again if another admin or the controller writes in between.
func (a *Admin) apply(ctx context.Context, who access.Identity, decide func(access.Identity, []*v1alpha1.WorkspaceBlock, time.Time) plan) (p plan, all []*v1alpha1.WorkspaceBlock, _ error) {
	isRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.5, Jitter: 1, Steps: 10}, isRace, func() error {
		now, err := a.serverTime(ctx)
		if err == nil {
			all, err = a.ListBlocks(ctx, a.Out)
		}
		if err != nil {
			return err
		}
		p = decide(who, all, now)
		for _, b := range p.writes {
			if b.Namespace = a.Namespace; b.ResourceVersion == "" {
				err = a.Client.Create(ctx, b)
			} else {
				err = a.Client.Update(ctx, b)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return p, all, a.withAdvice(err)
}

// awaitStatus waits until the controller has settled the block or the time is up, and prints the report.
func (a *Admin) awaitStatus(ctx context.Context, stored *v1alpha1.WorkspaceBlock) error {
	b := stored
	if !isSettled(b) {
		a.print(fmt.Sprintf("Waiting up to %s for the workspaces to confirm.\n", a.Timeout))
		var readErr error
		err := wait.PollUntilContextTimeout(ctx, pollInterval, a.Timeout, false, func(ctx context.Context) (bool, error) {
			live := &v1alpha1.WorkspaceBlock{}
			switch err := a.Client.Get(ctx, client.ObjectKeyFromObject(stored), live); {
			case apierrors.IsNotFound(err) || err == nil && (live.UID != stored.UID || live.Generation != stored.Generation):
				return false, fmt.Errorf("someone else has changed or deleted WorkspaceBlock %s meanwhile; see: workspace-routing block --list", stored.Name)
			case apierrors.IsForbidden(err):
				return false, a.withAdvice(err)
			case err == nil:
				b, readErr = live, nil
			case ctx.Err() == nil:
				readErr = fmt.Errorf("the change is stored, but its status cannot be read: %w", err)
			}
			return isSettled(b), nil
		})
		if wait.Interrupted(err) {
			err = readErr
		}
		if err != nil {
			return err
		}
	}
	text, err := report(b, a.checkLoginService(ctx), a.ShowAll)
	a.print(text)
	return err
}

// checkLoginService looks at the rights of the login service's ServiceAccount, which an earlier release's RBAC leaves without blocks.
func (a *Admin) checkLoginService(ctx context.Context) loginSupport {
	account, kind := client.ObjectKey{Namespace: a.Namespace, Name: clusterconfig.Name + "-login"}, kinds.WorkspaceBlock
	if _, err := a.Client.Metadata(ctx, kinds.ServiceAccount, account); err != nil {
		return loginUnknown
	}
	for _, verb := range []string{"list", "watch"} {
		attributes := authorizationv1.ResourceAttributes{Namespace: a.Namespace, Verb: verb, Group: kind.Group, Resource: kind.Resource}
		if allowed, err := a.Client.AccountCan(ctx, account, attributes); err != nil {
			return loginUnknown
		} else if !allowed {
			return loginIgnoresBlocks
		}
	}
	return loginReadsBlocks
}

// awaitSecondAfter waits until the API server's clock has passed unblockedAt, because a share from that second still counts as old.
func (a *Admin) awaitSecondAfter(ctx context.Context, unblockedAt time.Time) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, 2*maxClockWait, true, func(ctx context.Context) (bool, error) {
		now, err := a.serverTime(ctx)
		if err == nil && unblockedAt.Sub(now) > maxClockWait {
			err = fmt.Errorf("the API server's time is only %s", formatTime(now))
		}
		return now.After(unblockedAt), err
	})
	if err != nil {
		return fmt.Errorf("the person's workspaces cannot be shared until after %s: %w", formatTime(unblockedAt), err)
	}
	return nil
}

// findMentions reads every routing and share. It uses what could be decoded of a malformed one.
func (a *Admin) findMentions(ctx context.Context, who access.Identity) (*mentions, error) {
	// Both lists share one limit.
	ctx, cancel := context.WithTimeout(ctx, kube.ListTimeout)
	defer cancel()
	found := &mentions{Spelling: admin.Spelling{Who: who}}
	err := kube.ForEach(ctx, a.Client, kube.Source{Kind: kinds.WorkspaceRouting}, func(r *v1alpha1.WorkspaceRouting, _ error) { found.addRouting(r) })
	if err == nil && !found.IsListed {
		err = kube.ForEach(ctx, a.Client, kube.Source{Kind: kinds.WorkspaceShare}, func(s *v1alpha1.WorkspaceShare, _ error) { found.AddNames(s.Spec.Users...) })
	}
	return found, err
}
