package doctor

import (
	"cmp"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// diagnoseConfig takes the controller's Deployment too, which shows whether a missing ConfigMap was Helm's.
func diagnoseConfig(loaded clusterconfig.Loaded, controller metav1.Object, solvers render.Solvers, err error) finding {
	if _, invalid := errors.AsType[*clusterconfig.InvalidError](err); invalid {
		configMap := loaded.ConfigMap
		if configMap.ResourceVersion == "" {
			return brokenf(cmp.Or(helmAdvice(controller, "check the keys under config"), "create it as docs/config.md shows, or name its namespace with -n"), "%v", err)
		}
		// The next helm upgrade would undo an edit of the ConfigMap.
		return brokenf(cmp.Or(helmAdvice(configMap, "correct that key under config (the suffix is routingSuffix)"),
			"fix it with: kubectl -n "+configMap.Namespace+" edit configmap "+configMap.Name), "%v", err)
	} else if err != nil {
		return diagnoseError(err)
	}
	cfg := loaded.Config
	found := passedf("platform %s, TLS %s, default class %s", cfg.Platform, cfg.TLS, cfg.DefaultClass)
	if !solvers.Find(cfg.DefaultClass).Class().Login && !cfg.RequireLogin {
		found.advice = "which has no login: its secure endpoints are open to everyone, unless cluster.routing.require_login refuses them"
	}
	return found
}

// helmAdvice says how to make a change in the values of the release that has an object, or returns "" if Helm has not installed
// the object. It starts from the values in force, because the admin's own file may lack those of later upgrades, and --reuse-values
// would keep a misspelt key.
func helmAdvice(object metav1.Object, change string) string {
	release := object.GetAnnotations()["meta.helm.sh/release-name"]
	// The name goes into a command that the admin will paste.
	if len(validation.IsDNS1123Subdomain(release)) > 0 {
		return ""
	}
	return fmt.Sprintf("save your Helm values with: helm get values %[2]s -n %[3]s -o yaml > installed-values.yaml\n"+
		"in that file, %[1]s\nthen run: helm upgrade %[2]s deploy/chart -n %[3]s -f installed-values.yaml", change, release, object.GetNamespace())
}
