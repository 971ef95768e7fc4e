// Package doctor walks the way from a routing to its app, and names the first broken link.
// For that it reads only what a namespace's users may read. It also checks the installation, for admins.
package doctor

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	accessclient "github.com/workspace-routing/workspace-routing/internal/cli/client"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// Doctor examines routings and the installation.
type Doctor struct {
	Client  *kube.Client
	Solvers render.Solvers
	Out     io.Writer
	// Roots are the certificates to trust; nil means the system's.
	Roots *x509.CertPool
	// LogIn gives the user's way past the login, or says why they have none.
	LogIn func() (*accessclient.Client, error)
}

// broken is a link that does not hold.
type broken struct{ what, advice string }

func (b *broken) Error() string { return b.what }

func brokenf(advice, format string, args ...any) error {
	return &broken{fmt.Sprintf(format, args...), advice}
}

// warning is a link that holds, but perhaps not as its owner thinks.
type warning string

func (w warning) Error() string { return string(w) }

// unknown is a link that cannot be checked from here.
type unknown string

func (u unknown) Error() string { return string(u) }

// indent lines text up with that after a link's name.
const indent = "                        "

// link checks one step, and says what it saw. One that does not apply says nothing.
type link struct {
	name  string
	check func(context.Context) (string, error)
}

// Examine prints a report, and returns an error if any link is broken.
func (d *Doctor) Examine(ctx context.Context, key client.ObjectKey) error {
	routing := &v1alpha1.WorkspaceRouting{}
	if err := d.Client.Get(ctx, key, routing); apierrors.IsNotFound(err) {
		return fmt.Errorf("there is no WorkspaceRouting %s in namespace %s; list them with: kubectl get wr", key.Name, key.Namespace)
	} else if err != nil {
		return err
	}
	status.FillLegacyServices(&routing.Status)
	d.printf("WorkspaceRouting %s\n", key)
	if !d.walk(ctx, d.routingLinks(routing)) {
		return errors.New("the routing is not being served")
	}

	var total, failed int
	for _, component := range slices.Sorted(maps.Keys(routing.Status.ExposedEndpoints)) {
		for _, exposed := range routing.Status.ExposedEndpoints[component] {
			d.printf("Endpoint %q\n", exposed.Name)
			total++
			if !d.walk(ctx, (&endpoint{Doctor: d, routing: routing, ExposedEndpoint: exposed}).links()) {
				failed++
			}
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d endpoints do not work", failed, total)
	}
	if routing.Status.Phase != v1alpha1.PhaseReady {
		return fmt.Errorf("the routing is %s: %s", routing.Status.Phase, routing.Status.Message)
	}
	return nil
}

func (d *Doctor) routingLinks(routing *v1alpha1.WorkspaceRouting) []link {
	links := []link{{"controller", func(context.Context) (string, error) { return d.checkController(routing) }}}
	if status.IsOpenToAll(&routing.Status) {
		links = append(links, link{"login", func(context.Context) (string, error) {
			return "", warning(routing.Status.Message + "\n" + indent + "create the routing again in a class with a login, such as oidc")
		}})
	}
	if inject.FromStatus(routing).Account != "" {
		links = append(links, link{"account", func(ctx context.Context) (string, error) { return d.checkAccount(ctx, routing) }})
	}
	return links
}

func (d *Doctor) walk(ctx context.Context, links []link) bool {
	for _, l := range links {
		saw, err := l.check(ctx)
		if err == nil {
			if saw != "" {
				d.printf("  ok      %-13s %s\n", l.name, saw)
			}
			continue
		}
		if _, is := errors.AsType[warning](err); is {
			d.printf("  WARNING %-13s %v\n", l.name, err)
			continue
		}
		if _, is := errors.AsType[unknown](err); is || apierrors.IsForbidden(err) {
			d.printf("  unknown %-13s %v\n", l.name, err)
			continue
		}
		d.printf("  BROKEN  %-13s %v\n", l.name, err)
		if b, ok := errors.AsType[*broken](err); ok {
			d.printf("  %-21s %s\n", "to do", b.advice)
		}
		return false
	}
	return true
}

func (d *Doctor) printf(format string, args ...any) { _, _ = fmt.Fprintf(d.Out, format, args...) }

func (d *Doctor) checkController(routing *v1alpha1.WorkspaceRouting) (string, error) {
	class, status := routing.Spec.RoutingClass, &routing.Status
	switch {
	case status.Phase == "" && class != "" && d.Solvers.Find(class) == nil:
		return "", brokenf("if it is a typo, create the routing again with one of: "+strings.Join(d.Solvers.Names(), ", "),
			"no controller has taken class %q", class)
	case status.ObservedGeneration != routing.Generation:
		return "", brokenf("if this lasts, ask your admin whether the controller is running and ready",
			"no controller has answered the latest spec")
	case status.Phase == v1alpha1.PhaseStopped:
		return "", brokenf("start the workspace, or set spec.stopped to false", "the workspace is stopped")
	}
	saw := fmt.Sprintf("%s, class %s", status.Phase, status.RoutingClass)
	if degraded := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDegraded); degraded != nil {
		saw += "; degraded: " + degraded.Message
	}
	return saw, nil
}
