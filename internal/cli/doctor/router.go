package doctor

import (
	"cmp"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/model/platform"
	"github.com/workspace-routing/workspace-routing/internal/router"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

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
	case cfg.WhyNoNewRoutes != "":
		return brokenf("", "%s; %s", found.text, cfg.WhyNoNewRoutes)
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
