package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/attribute"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

// routeGroup is a set of endpoints behind the sidecar whose routes the router treats alike, so that probing one is enough.
type routeGroup struct {
	kind, annotations string
	endpoints         []*endpoint
}

// groupByRoute leaves out gRPC apps, for which a router may pass nothing but gRPC.
func (w *workspace) groupByRoute(endpoints []*endpoint) (groups []*routeGroup) {
	specs, sidecarPort := slices.Collect(policy.Endpoints(w.routing)), policy.SidecarPort(w.routing.Status.PodAdditions)
	for _, e := range endpoints {
		active := max(0, slices.IndexFunc(e.Routes, func(r v1alpha1.RouteStatus) bool { return r.State.CarriesURL() }))
		spec := slices.IndexFunc(specs, func(s *v1alpha1.Endpoint) bool { return s.Name == e.Name })
		if len(e.Routes) == 0 || spec < 0 || e.Service == nil || e.Service.Port != sidecarPort {
			continue
		}
		if protocol, _ := attribute.AppProtocol(specs[spec]); protocol == attribute.H2C {
			continue
		}
		// fmt prints a map in the order of its keys.
		kind, annotations := e.Routes[active].Kind, fmt.Sprintf("%q", specs[spec].Annotations)
		at := slices.IndexFunc(groups, func(g *routeGroup) bool { return g.kind == kind && g.annotations == annotations })
		if at < 0 {
			at, groups = len(groups), append(groups, &routeGroup{kind: kind, annotations: annotations})
		}
		groups[at].endpoints = append(groups[at].endpoints, e)
	}
	return groups
}

var noSidecar = finding{unknown, "WebSockets, uploads and streams are tested against the sidecar of class oidc, which no endpoint here has, or only a gRPC one",
	"to test the router, run doctor on a running workspace of class oidc that has a secure endpoint"}

// examineTraffic prints whether the router passes each kind of traffic, and reports whether no check is broken.
func (d *Doctor) examineTraffic(ctx context.Context, w *workspace, endpoints []*endpoint) bool {
	if !slices.ContainsFunc(endpoints, func(e *endpoint) bool { return len(e.Routes) > 0 }) {
		return true
	}
	groups := w.groupByRoute(endpoints)
	if len(groups) == 0 {
		d.printf("Traffic through the router\n")
		return d.run(ctx, known("traffic", noSidecar))
	}
	sound := true
	for _, group := range groups {
		p, at, obstacle := group.findProber(ctx)
		d.printf("Traffic through the router, to endpoint %q\n", at.Name)
		if p == nil {
			d.run(ctx, known("traffic", obstacle))
		} else {
			sound = p.examine(ctx, profileOf(w.routing.Status.Router, group.kind)) && sound
		}
	}
	return sound
}

// findProber returns a prober for the first endpoint that can be probed. If there is none, it says why for the first endpoint.
func (g *routeGroup) findProber(ctx context.Context) (_ *prober, at *endpoint, obstacle finding) {
	for _, e := range g.endpoints {
		p, found := e.newProber(ctx)
		if p != nil {
			return p, e, finding{}
		}
		obstacle = cmp.Or(obstacle, found)
	}
	return nil, g.endpoints[0], obstacle
}

func (e *endpoint) newProber(ctx context.Context) (*prober, finding) {
	if !e.wasRequested {
		return nil, finding{level: unknown, text: "not tested, because an earlier step is broken"}
	}
	var sidecar access.Check
	status, body, err := e.get(ctx, e.url.ResolveReference(&url.URL{Path: access.CheckPath}))
	_ = json.Unmarshal(body, &sidecar) // Any other body leaves Probes false.
	if obstacle := diagnoseProbeSupport(status, sidecar, err); obstacle.level != "" {
		return nil, obstacle
	}
	p := &prober{site: &e.site, patience: cmp.Or(e.patience, defaultPatience)}
	// A user's token is of no use if the sidecar cannot get the login service's keys.
	if sidecar.Login == access.CheckOK {
		p.token = e.userTokens(ctx)
	}
	if p.token == nil {
		if p.token, err = e.signedTokens(ctx); err != nil {
			return nil, finding{unknown, "not tested, because that needs a login with access to this endpoint, or the right to read the routing's Secret: " + err.Error(),
				"run workspace-routing auth login with the login service's URL, or use a kubeconfig that may read Secrets in this namespace"}
		}
	}
	return p, finding{}
}

func diagnoseProbeSupport(status int, sidecar access.Check, err error) finding {
	switch {
	case err == nil && status == http.StatusOK && sidecar.Probes:
		return finding{}
	// The first release's sidecar has no check endpoint, and refuses the request.
	case err == nil && slices.Contains([]int{http.StatusOK, http.StatusUnauthorized, http.StatusForbidden}, status):
		return finding{unknown, "not tested, because the sidecar is too old for that", "restart the workspace"}
	}
	return finding{unknown, "not tested, because the sidecar does not answer, or is busy with another check", "run doctor again"}
}

// userTokens returns nil unless the user has a credential with access to the endpoint.
func (e *endpoint) userTokens(ctx context.Context) tokenSource {
	ctx, cancel := context.WithTimeout(ctx, networkTimeout)
	defer cancel()
	user, err := e.LogIn(e.URL)
	if err != nil {
		return nil
	}
	protected, err := user.Endpoint(ctx, e.URL)
	if err != nil {
		return nil
	}
	return func(ctx context.Context, _ time.Duration) (string, error) { return protected.Token(ctx) }
}

func (e *endpoint) signedTokens(ctx context.Context) (tokenSource, error) {
	origin, err := access.OriginOf(e.URL)
	if err != nil {
		return nil, err
	}
	name := sidecarSecret(e.routing.Status.PodAdditions)
	if name == "" {
		return nil, errors.New("the status names no Secret for the sidecar")
	}
	var secret corev1.Secret
	if err := e.Client.Get(ctx, e.key(name), &secret); err != nil {
		return nil, err
	}
	return func(_ context.Context, idle time.Duration) (string, error) {
		return access.SignProbe(secret.Data[access.SessionKeyFile], origin, idle)
	}, nil
}

// sidecarSecret returns the name of the Secret that holds the sidecar's key, or "".
func sidecarSecret(additions *v1alpha1.PodAdditions) string {
	for _, container := range additions.Containers {
		for _, mount := range container.VolumeMounts {
			at := slices.IndexFunc(additions.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.Secret != nil })
			if container.Name == access.Container && mount.MountPath == access.Directory && at >= 0 {
				return additions.Volumes[at].Secret.SecretName
			}
		}
	}
	return ""
}

// examine prints every result, because each failure has a setting of its own. It reports whether none is broken.
func (p *prober) examine(ctx context.Context, on profile) bool {
	sound := true
	report := func(t traffic, r result) { sound = p.run(ctx, known(t.name, t.diagnose(r, on))) && sound }
	var socket, stream result
	var probes sync.WaitGroup
	probes.Go(func() { socket = p.webSocket(ctx, 0) })
	probes.Go(func() { stream = p.stream(ctx, 0) })
	probes.Wait()
	report(webSockets, socket)
	// The upload runs alone, since it could delay the others on a slow network.
	report(uploads, p.upload(ctx))
	report(streams, stream)
	if p.Idle == 0 {
		return sound
	}

	var idleSocket, idleStream result
	if socket.ending == worked {
		probes.Go(func() { idleSocket = p.webSocket(ctx, p.Idle) })
	}
	if stream.ending == worked {
		probes.Go(func() { idleStream = p.stream(ctx, p.Idle) })
	}
	if socket.ending == worked || stream.ending == worked {
		p.printf("%swaiting up to %s\n", indent, p.Idle)
	}
	probes.Wait()
	report(idleWebSockets, idleSocket)
	report(idleStreams, idleStream)
	return sound
}
