package doctor

import (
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
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// installation is the examination of what all workspaces depend on. Earlier links leave what later ones need.
type installation struct {
	*Doctor
	namespace string
	apis      kube.APIs
	loaded    clusterconfig.Loaded
}

// ExamineInstallation prints a report on the installation in a namespace, and returns an error if any link is broken.
func (d *Doctor) ExamineInstallation(ctx context.Context, namespace string) (err error) {
	i := &installation{Doctor: d, namespace: namespace}
	if i.apis, err = d.Client.Discover(ctx); err != nil {
		return err
	}
	d.printf("Installation in namespace %s\n", namespace)
	sound := d.walk(ctx, []link{{"controller", i.checkController}})
	if sound = d.walk(ctx, []link{{"config", i.checkConfig}}) && sound; i.loaded.Config == nil {
		return errors.New("the rest cannot be checked without a config")
	}
	cfg := i.loaded.Config
	sound = d.walk(ctx, []link{{"router", i.checkRouter}}) && sound

	for _, suffix := range append([]string{cfg.Suffix}, cfg.AllowedSuffixes...) {
		d.printf("Hosts under %s\n", suffix)
		// Only a wildcard covers a name that nobody has used.
		site := &site{Doctor: d, rawURL: render.Origin(cfg, "doctor-"+strings.ToLower(rand.Text()[:8])+"."+suffix)}
		links := site.links()
		if cfg.TLS == config.TLSCertManager || cfg.IngressTLSSecret != "" {
			links[len(links)-1].check = func(context.Context) (string, error) {
				return "", unknown("the router learns each certificate from a workspace's Ingress; run doctor on a routing")
			}
		}
		sound = d.walk(ctx, links) && sound
	}

	if cfg.OIDC.LoginURL != "" {
		d.printf("Login service\n")
		site := &site{Doctor: d, rawURL: cfg.OIDC.LoginURL + access.KeysPath}
		sound = d.walk(ctx, append(site.links(), link{"keys", site.checkKeys})) && sound
	} else if cfg.DefaultClass == "oidc" {
		sound = d.walk(ctx, []link{{"login service", func(context.Context) (string, error) {
			return "", brokenf("install the login service, and set oidc.login_url and oidc.image", "the default class is oidc, and oidc.login_url is not set")
		}}}) && sound
	}
	if !sound {
		return errors.New("the installation does not work")
	}
	return nil
}

// checkController takes a fresh lease as proof too, since the program need not run in our Deployment.
func (i *installation) checkController(ctx context.Context) (string, error) {
	key := client.ObjectKey{Namespace: i.namespace, Name: clusterconfig.Name}
	var deployment appsv1.Deployment
	err := i.Client.Get(ctx, key, &deployment)
	if ready := deployment.Status.ReadyReplicas; ready > 0 {
		return fmt.Sprintf("%d of %d replicas are ready", ready, ptr.Deref(deployment.Spec.Replicas, 1)), nil
	}
	var lease coordinationv1.Lease
	if i.Client.Get(ctx, key, &lease) == nil && ptr.Deref(lease.Spec.HolderIdentity, "") != "" && lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) < time.Minute {
		return *lease.Spec.HolderIdentity + " holds the lease", nil
	}
	switch {
	case apierrors.IsNotFound(err):
		return "", brokenf("install it, or name its namespace with -n", "there is no Deployment %s", key)
	case err != nil:
		return "", err
	}
	return "", brokenf("see: kubectl -n "+i.namespace+" logs deployment/"+key.Name, "no replica of Deployment %s is ready", key)
}

func (i *installation) checkConfig(ctx context.Context) (_ string, err error) {
	i.loaded, err = clusterconfig.Load(ctx, i.Client, i.namespace, i.apis, i.Solvers)
	if _, invalid := errors.AsType[*clusterconfig.InvalidError](err); invalid {
		return "", brokenf("mend it with: kubectl -n "+i.namespace+" edit configmap "+clusterconfig.Name, "%s", strings.ReplaceAll(err.Error(), "\n", "\n"+indent))
	} else if err != nil {
		return "", err
	}
	cfg := i.loaded.Config
	saw := fmt.Sprintf("platform %s, TLS %s, default class %s", cfg.Platform, cfg.TLS, cfg.DefaultClass)
	if !i.Solvers.Find(cfg.DefaultClass).Class().Login && !cfg.RequireLogin {
		saw += "\n" + indent + "which has no login: its secure endpoints are open to everyone, unless cluster.routing.require_login refuses them"
	}
	return saw, nil
}

func (i *installation) checkRouter(context.Context) (string, error) {
	cfg, class := i.loaded.Config, i.loaded.Class
	saw := "profile " + cfg.Router
	if class.Name != "" {
		saw += fmt.Sprintf(", for class %s of %s", class.Name, class.Controller)
	}
	switch detected := i.loaded.Cluster.Router; {
	case apierrors.IsForbidden(class.Missing):
		return "", class.Missing
	case class.Missing != nil && cfg.Platform == config.PlatformGateway:
		return "", brokenf("correct gateway.parent, or make the Gateway and its class", "%s; %v", saw, class.Missing)
	case class.Missing != nil:
		// Some routers need no IngressClass.
		return "", unknown(fmt.Sprintf("%s; %v, so set ingress.class and cluster.routing.router", saw, class.Missing))
	case detected != router.Generic && cfg.Router != router.Generic && detected != cfg.Router:
		return "", brokenf("set cluster.routing.router to auto", "%s, which is %s", saw, detected)
	case class.Gateway != nil:
		if err := checkGateway(class.Gateway, cfg); err != nil {
			return "", err
		}
	}
	if sets := platform.Profile(cfg).AdminSets; sets != "" {
		saw += "\n" + indent + "yours to set: " + sets
	}
	return saw, nil
}

// checkGateway looks for a listener that can take the workspaces' routes.
func checkGateway(gateway *gatewayv1.Gateway, cfg *config.Config) error {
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
		speaks := listener.Protocol == protocol || cfg.TLS == config.TLSExternal
		domain, wildcard := strings.CutPrefix(string(ptr.Deref(listener.Hostname, "*")), "*")
		from := ptr.Deref(ptr.Deref(listener.AllowedRoutes, gatewayv1.AllowedRoutes{}).Namespaces, gatewayv1.RouteNamespaces{}).From
		if named && speaks && wildcard && strings.HasSuffix("."+cfg.Suffix, domain) && ptr.Deref(from, gatewayv1.NamespacesFromSame) != gatewayv1.NamespacesFromSame {
			return nil
		}
	}
	return brokenf("add such a listener, or name it in gateway.parent", "Gateway %s has no %s listener for *.%s that allows routes from other namespaces", parent, protocol, cfg.Suffix)
}

func (s *site) checkKeys(ctx context.Context) (string, error) {
	const advice = "see the log of deployment/workspace-routing-login, and check that its route has this host"
	status, body, err := s.get(ctx, s.url)
	if err != nil {
		return "", brokenf(advice, "%v", err)
	}
	var keys jose.JSONWebKeySet
	if status != http.StatusOK || json.Unmarshal(body, &keys) != nil || len(keys.Keys) == 0 {
		return "", brokenf(advice, "%s answers %s, with no keys", s.url, statusLine(status))
	}
	return fmt.Sprintf("%d published", len(keys.Keys)), nil
}
