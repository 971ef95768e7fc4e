package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// ExamineInstallation prints a report on the installation in a namespace, and returns an error if any check finds it broken.
func (d *Doctor) ExamineInstallation(ctx context.Context, namespace string) error {
	apis, err := d.Client.Discover(ctx)
	if err != nil {
		return err
	}
	d.printf("Installation in namespace %s\n", namespace)
	works := d.run(ctx, known("controller", d.checkDeployment(ctx, namespace)))
	loaded, err := clusterconfig.Load(ctx, d.Client, namespace, apis, d.Solvers)
	cfg := loaded.Config
	works = d.run(ctx, known("config", diagnoseConfig(namespace, cfg, d.Solvers, err))) && works
	if cfg == nil {
		return errors.New("the rest cannot be checked without a config")
	}
	works = d.run(ctx, known("router", diagnoseRouter(loaded))) && works
	works = d.examineHosts(ctx, cfg) && works
	if !d.examineLoginService(ctx, cfg) || !works {
		return errors.New("the installation does not work")
	}
	return nil
}

func (d *Doctor) examineHosts(ctx context.Context, cfg *config.Config) bool {
	works := true
	for _, suffix := range append([]string{cfg.Suffix}, cfg.AllowedSuffixes...) {
		d.printf("Hosts under %s\n", suffix)
		// A random host works only if the DNS record and the certificate are wildcards.
		site := &site{Doctor: d, rawURL: render.Origin(cfg, "doctor-"+strings.ToLower(rand.Text()[:8])+"."+suffix)}
		checks := site.networkChecks()
		if last := &checks[len(checks)-1]; cfg.TLS == config.TLSCertManager || cfg.IngressTLSSecret != "" {
			*last = known(last.name, finding{level: unknown, text: "the router learns each certificate from a workspace's Ingress; run doctor on a routing"})
		}
		works = d.run(ctx, checks...) && works
	}
	return works
}

func (d *Doctor) examineLoginService(ctx context.Context, cfg *config.Config) bool {
	if cfg.OIDC.LoginURL == "" {
		return cfg.DefaultClass != "oidc" || d.run(ctx, known("login service",
			brokenf("install the login service, and set oidc.login_url and oidc.image", "the default class is oidc, and oidc.login_url is not set")))
	}
	d.printf("Login service\n")
	site := &site{Doctor: d, rawURL: cfg.OIDC.LoginURL + access.KeysPath}
	return d.run(ctx, append(site.networkChecks(), check{"keys", site.checkKeys})...)
}

func (d *Doctor) checkDeployment(ctx context.Context, namespace string) finding {
	key := client.ObjectKey{Namespace: namespace, Name: clusterconfig.Name}
	var deployment appsv1.Deployment
	var lease coordinationv1.Lease
	err := d.Client.Get(ctx, key, &deployment)
	_ = d.Client.Get(ctx, key, &lease) // A Lease that cannot be read counts as not held.
	return diagnoseDeployment(key, &deployment, err, lease.Spec, time.Now())
}

// diagnoseDeployment also accepts a recently renewed Lease, because the controller need not run in our Deployment.
func diagnoseDeployment(key client.ObjectKey, deployment *appsv1.Deployment, err error, lease coordinationv1.LeaseSpec, now time.Time) finding {
	switch holder := ptr.Deref(lease.HolderIdentity, ""); {
	case deployment.Status.ReadyReplicas > 0:
		return passedf("%d of %d replicas are ready", deployment.Status.ReadyReplicas, ptr.Deref(deployment.Spec.Replicas, 1))
	case holder != "" && lease.RenewTime != nil && now.Sub(lease.RenewTime.Time) < time.Minute:
		return passedf("%s holds the lease", holder)
	case apierrors.IsNotFound(err):
		return brokenf("install it, or name its namespace with -n", "there is no Deployment %s", key)
	case err != nil:
		return diagnoseError(err)
	}
	return brokenf("see: kubectl -n "+key.Namespace+" logs deployment/"+key.Name, "no replica of Deployment %s is ready", key)
}

func diagnoseConfig(namespace string, cfg *config.Config, solvers render.Solvers, err error) finding {
	if _, invalid := errors.AsType[*clusterconfig.InvalidError](err); invalid {
		return brokenf("fix it with: kubectl -n "+namespace+" edit configmap "+clusterconfig.Name, "%s", strings.ReplaceAll(err.Error(), "\n", "\n"+indent))
	} else if err != nil {
		return diagnoseError(err)
	}
	found := passedf("platform %s, TLS %s, default class %s", cfg.Platform, cfg.TLS, cfg.DefaultClass)
	if !solvers.Find(cfg.DefaultClass).Class().Login && !cfg.RequireLogin {
		found.advice = "which has no login: its secure endpoints are open to everyone, unless cluster.routing.require_login refuses them"
	}
	return found
}

func diagnoseRouter(loaded clusterconfig.Loaded) finding {
	cfg, class := loaded.Config, loaded.Class
	found := passedf("profile %s", cfg.Router)
	if class.Name != "" {
		found.text += fmt.Sprintf(", for class %s of %s", class.Name, class.Controller)
	}
	if settings := platform.Profile(cfg).AdminSets; settings != "" {
		found.advice = "yours to set: " + settings
	}
	switch detected := loaded.Cluster.Router; {
	case cfg.BalancerPerRoute != "":
		return brokenf("", "%s; %s", found.text, cfg.BalancerPerRoute)
	case apierrors.IsForbidden(class.Missing):
		return diagnoseError(class.Missing)
	case loaded.ParamsForbidden != nil:
		return diagnoseError(loaded.ParamsForbidden)
	case class.Missing != nil && cfg.Platform == config.PlatformGateway:
		return brokenf("correct gateway.parent, or make the Gateway and its class", "%s; %v", found.text, class.Missing)
	case class.Missing != nil:
		// Some routers need no IngressClass.
		return finding{level: unknown, text: fmt.Sprintf("%s; %v, so set ingress.class and cluster.routing.router", found.text, class.Missing)}
	case detected != router.Generic && cfg.Router != router.Generic && detected != cfg.Router && router.Named(detected).BasedOn != cfg.Router:
		return brokenf("set cluster.routing.router to auto", "%s, which is %s", found.text, detected)
	case class.Gateway != nil:
		return cmp.Or(diagnoseGateway(class.Gateway, cfg), found)
	}
	return found
}

// diagnoseGateway reports nothing if the Gateway is programmed and has a listener that accepts the workspaces' routes.
func diagnoseGateway(gateway *gatewayv1.Gateway, cfg *config.Config) finding {
	parent := cfg.GatewayParent
	if programmed := meta.FindStatusCondition(gateway.Status.Conditions, string(gatewayv1.GatewayConditionProgrammed)); programmed != nil && programmed.Status != metav1.ConditionTrue {
		return brokenf("check that the Gateway's controller is running", "Gateway %s is not programmed: %s", parent, programmed.Message)
	}
	protocol := gatewayv1.HTTPProtocolType
	if cfg.TLS == config.TLSRouter {
		protocol = gatewayv1.HTTPSProtocolType
	}
	for _, listener := range gateway.Spec.Listeners {
		named := parent.Listener == "" || string(listener.Name) == parent.Listener
		hasProtocol := listener.Protocol == protocol || cfg.TLS == config.TLSExternal
		domain, wildcard := strings.CutPrefix(string(ptr.Deref(listener.Hostname, "*")), "*")
		from := ptr.Deref(ptr.Deref(listener.AllowedRoutes, gatewayv1.AllowedRoutes{}).Namespaces, gatewayv1.RouteNamespaces{}).From
		if named && hasProtocol && wildcard && strings.HasSuffix("."+cfg.Suffix, domain) && ptr.Deref(from, gatewayv1.NamespacesFromSame) != gatewayv1.NamespacesFromSame {
			return finding{}
		}
	}
	return brokenf("add such a listener, or name it in gateway.parent", "Gateway %s has no %s listener for *.%s that allows routes from other namespaces", parent, protocol, cfg.Suffix)
}

func (s *site) checkKeys(ctx context.Context) finding {
	const advice = "see the log of deployment/workspace-routing-login, and check that its route has this host"
	status, body, err := s.get(ctx, s.url)
	if err != nil {
		return brokenf(advice, "%v", err)
	}
	var keys jose.JSONWebKeySet
	if status != http.StatusOK || json.Unmarshal(body, &keys) != nil || len(keys.Keys) == 0 {
		return brokenf(advice, "%s answers %s, with no keys", s.url, statusLine(status))
	}
	return passedf("%d published", len(keys.Keys))
}
