// Package doctor checks each step from a routing to its app, and reports the first that fails. For that it reads only
// what a namespace's users may read. It then tests the router with several kinds of traffic. It also checks the installation, for admins.
// Functions named check... make requests. Functions named diagnose... make none, and turn what was read into a finding.
package doctor

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	accessclient "github.com/workspace-routing/workspace-routing/internal/cli/client"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// Doctor examines routings and the installation.
type Doctor struct {
	Client  *kube.Client
	Solvers render.Solvers
	Out     io.Writer
	// Roots are the certificates to trust. Unless OnlyRoots is set, doctor adds oidc.ca_bundle if it can read the ConfigMap.
	Roots     *x509.CertPool
	OnlyRoots bool
	// LogIn returns a client with the user's credential for an endpoint, or an error that says why there is none.
	LogIn func(endpointURL string) (*accessclient.Client, error)
	// Idle is how long to leave a WebSocket and a stream without traffic. If it is 0, that is not tested.
	Idle time.Duration

	// withBundle is Roots with oidc.ca_bundle, or nil if there is none to add.
	withBundle *x509.CertPool
	// patience replaces defaultPatience in tests.
	patience time.Duration
}

type level string

const (
	passed  level = "ok"
	warning level = "WARNING" // The step works, but perhaps not as its owner expects.
	unknown level = "unknown" // The step cannot be checked from here.
	broken  level = "BROKEN"
)

// finding is the result of a check. The zero value means that there is nothing to report.
type finding struct {
	level level
	text  string
	// advice is optional, and is printed on a line of its own.
	advice string
}

func passedf(format string, args ...any) finding {
	return finding{level: passed, text: fmt.Sprintf(format, args...)}
}

func brokenf(advice, format string, args ...any) finding {
	return finding{broken, fmt.Sprintf(format, args...), advice}
}

// diagnoseError does not count a Forbidden error as broken, because it says only that the user may not read the object.
func diagnoseError(err error) finding {
	if apierrors.IsForbidden(err) {
		return finding{level: unknown, text: err.Error()}
	}
	return finding{level: broken, text: err.Error()}
}

type check struct {
	name string
	run  func(context.Context) finding
}

// known is a check that needs no further request.
func known(name string, f finding) check {
	return check{name, func(context.Context) finding { return f }}
}

const indent = "                        "

// run prints the findings of the checks. It stops at the first broken one, and reports whether there was none.
func (d *Doctor) run(ctx context.Context, checks ...check) bool {
	for _, c := range checks {
		if !d.report(c.name, c.run(ctx)) {
			return false
		}
	}
	return true
}

// report prints all the findings of one check, and reports whether none is broken.
func (d *Doctor) report(name string, findings ...finding) bool {
	works := true
	for _, f := range findings {
		if f.level != "" {
			d.printf("  %-7s %-13s %s\n", f.level, name, printable(f.text))
		}
		if f.advice != "" && f.level == broken {
			d.printf("  %-21s %s\n", "to do", printable(f.advice))
		} else if f.advice != "" {
			d.printf("%s%s\n", indent, printable(f.advice))
		}
		works = works && f.level != broken
	}
	return works
}

// printable makes a finding's text safe for a terminal, since parts of it come from routers, pods and other users' objects.
// Further lines are indented, so that none can pass for a finding of its own.
func printable(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = accessclient.Printable(line)
	}
	return strings.Join(lines, "\n"+indent)
}

func (d *Doctor) printf(format string, args ...any) { _, _ = fmt.Fprintf(d.Out, format, args...) }
