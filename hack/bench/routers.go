package main

import (
	"context"
	"fmt"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// routers counts requests while a stand-in for a router accepts the routes, one by one.
func routers(ctx context.Context, s samples) error {
	for platform, kind := range map[string]*kinds.Kind{"ingress": kinds.Ingress, "route": kinds.Route, "gateway": kinds.HTTPRoute} {
		options := localcluster.Options{OpenShift: kind == kinds.Route, GatewayAPI: kind == kinds.HTTPRoute}
		if err := inLab(ctx, options, func(ctx context.Context, l *lab) error {
			l.config["cluster.routing.platform"], l.config["gateway.parent"], l.config["ingress.wait_for_address"] = platform, "infra/main", "true"
			routes := wholeObjects(kube.Source{Kind: kind})
			routes.OnChange(func(old, route *kube.Entry[client.Object]) {
				if old == nil {
					go l.accept(ctx, route.Value.DeepCopyObject().(client.Object))
				}
			})
			routes.Start(ctx, l.client)
			all := samples{}
			err := l.rush(ctx, all, "", *small/5, namespaceOf)
			for _, measure := range []string{requestsEach, "conflicts", "error lines"} {
				name := "routers: " + kind.Kind + ", " + measure
				s[name] = append(s[name], all[measure]...)
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) accept(ctx context.Context, route client.Object) {
	status := `{"loadBalancer":{"ingress":[{"ip":"127.0.0.1"}]}}`
	switch kinds.Of(route) {
	case kinds.Route:
		status = fmt.Sprintf(`{"ingress":[{"host":%q,"routerName":"default","conditions":[{"type":"Admitted","status":"True"}]}]}`, route.(*routev1.Route).Spec.Host)
	case kinds.HTTPRoute:
		const holds = `{"type":%q,"status":"True","reason":"Fine","message":"","observedGeneration":1,"lastTransitionTime":"2026-01-01T00:00:00Z"}`
		status = fmt.Sprintf(`{"parents":[{"parentRef":{"namespace":"infra","name":"main"},"controllerName":"example.com/router","conditions":[`+holds+","+holds+`]}]}`, "Accepted", "ResolvedRefs")
	}
	if err := l.client.Status().Patch(ctx, route, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))); err != nil && ctx.Err() == nil {
		fmt.Println("The stand-in router failed:", err)
	}
}
