package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// ExamineInstallation prints a report on the installation in a namespace, and returns an error if any check finds it broken.
// A broken check holds up only those that depend on it, so that one run names every independent cause.
func (d *Doctor) ExamineInstallation(ctx context.Context, namespace string) error {
	apis, err := d.Client.Discover(ctx)
	if err != nil {
		return err
	}
	d.printf("Installation in namespace %s\n", namespace)
	controller := d.readDeployment(ctx, namespace, clusterconfig.Name)
	works := d.report("controller", d.checkController(ctx, controller)...)
	loaded, err := clusterconfig.Load(ctx, d.Client, namespace, apis, d.Solvers)
	cfg := loaded.Config
	works = d.report("config", diagnoseConfig(loaded, &controller.Deployment, d.Solvers, err)) && works
	works = d.report("rights", d.checkRights(ctx, namespace, apis)...) && works
	works = d.report("injector", d.checkInjector(ctx, namespace)...) && works
	d.trustBundleOf(ctx, loaded.ConfigMap)
	if cfg != nil {
		works = d.report("cluster CAs", d.checkClusterCAs(ctx, &loaded)) && works
		works = d.report("router", diagnoseRouter(loaded)) && works
		works = d.examineHosts(ctx, cfg) && works
	} else if cfg, err = config.ParseForLogin(loaded.ConfigMap.Data); err != nil {
		// The login service reads only its own keys, so it can be checked unless one of those is invalid.
		cfg = &config.Config{}
	}
	works = d.examineLoginService(ctx, cfg, d.readDeployment(ctx, namespace, loginName)) && works
	if loaded.Config == nil {
		return errors.New("the rest cannot be checked without a config")
	} else if !works {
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
