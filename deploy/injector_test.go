package deploy_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

const (
	injectorName = "workspace-routing-injector"
	webhook      = "MutatingWebhookConfiguration/" + injectorName
)

func TestChartInjectorValues(t *testing.T) {
	t.Parallel()
	const given = "injector: {enabled: true, replicas: 3, certificateLifetime: 1h30m, resources: {limits: {memory: 1Gi}}}"
	deployment := render(t, suffix+given)["Deployment/"+injectorName]
	got := fmt.Sprint(at(deployment, "spec", "replicas"), container(deployment)["args"], at(container(deployment), "resources", "limits"))
	if want := "3 [injector --certificate-lifetime=1h30m] map[memory:1Gi]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	// So are the values of an older release, with --reuse-values.
	if render(t, suffix+"injector: null")[webhook] != nil {
		t.Error("there is a webhook that nobody asked for")
	}
}

// expectInjector checks the namespaces that the webhook names, and what the injector may do.
func expectInjector(t *testing.T, cluster *localcluster.Cluster, namespace string, isOpenShift bool) {
	t.Helper()
	if got, want := kubectl(t, cluster, "get", webhook, "-o", "jsonpath={..service.namespace} {..matchConditions[*].expression}"), namespace+" request.namespace != '"+namespace+"'"; got != want {
		t.Errorf("the webhook is in, and leaves out, %q; want %q", got, want)
	}
	for request, want := range map[string]bool{
		"watch workspaceroutings -A":                          true,
		"update workspaceroutings -A":                         false,
		"list limitranges -A":                                 true,
		"update secret/" + injectorName:                       true,
		"get secret/workspace-routing-signing-keys":           false,
		"list secrets":                                        false,
		"create secrets":                                      false,
		"watch configmap/workspace-routing":                   true,
		"patch mutatingwebhookconfigurations/" + injectorName: true,
		"patch mutatingwebhookconfigurations/other":           false,
		"create mutatingwebhookconfigurations":                false,
		"patch serviceaccounts -A":                            isOpenShift,
	} {
		answer, _ := cluster.Kubectl(t.Context(), "", strings.Fields(fmt.Sprintf("auth can-i %s -n %s --as system:serviceaccount:%[2]s:%s", request, namespace, injectorName))...)
		if !strings.HasSuffix(answer, map[bool]string{true: "yes\n", false: "no\n"}[want]) {
			t.Errorf("may it %s? %s", request, answer)
		}
	}
}

// expectCertificatesKept writes what the injector would, and upgrades.
func expectCertificatesKept(t *testing.T, cluster *localcluster.Cluster, namespace string, upgrade func()) {
	t.Helper()
	const secret, text = "secret/" + injectorName, "a2VwdA=="
	kubectl(t, cluster, "patch", "-n", namespace, secret, "-p", `{"data":{"1.pem":"`+text+`"}}`)
	kubectl(t, cluster, "patch", webhook, "--type=json", "-p", `[{"op":"add","path":"/webhooks/0/clientConfig/caBundle","value":"`+text+`"}]`)
	upgrade()
	if got := kubectl(t, cluster, "get", "-n", namespace, secret, webhook, "-o", `jsonpath={.items[0].data.1\.pem} {.items[1]..caBundle}`); got != text+" "+text {
		t.Errorf("after an upgrade, the Secret and the caBundle have %q", got)
	}
}

func expectNoInjector(t *testing.T, cluster *localcluster.Cluster) {
	t.Helper()
	const kinds = "mutatingwebhookconfigurations,clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,secrets,services,deployments,poddisruptionbudgets"
	for line := range strings.Lines(kubectl(t, cluster, "get", "-A", kinds, "-o", "name")) {
		if strings.Contains(line, injectorName) {
			t.Errorf("left behind: %s", line)
		}
	}
}

func TestHelmInstallsTheInjectorAndKeepsBlocks(t *testing.T) {
	// Uninstalling takes the controller's ClusterRoles away. No other test on this cluster needs them.
	cluster, _ := withTraefik.use(t)
	// A name that YAML would take for a number.
	const namespace = "123"
	run := func(args string) {
		t.Helper()
		runHelm(t, cluster, namespace, "", args)
	}
	run("install release chart --create-namespace --take-ownership --force-conflicts --set=routingSuffix=apps.example.com,injector.enabled=true,networkPolicy.enabled=true")
	expectInjector(t, cluster, namespace, false)
	apply(t, cluster, "---\n{apiVersion: workspacerouting.io/v1alpha1, kind: WorkspaceBlock, metadata: {name: ana, namespace: '"+namespace+"'}, spec: {user: ana@example.com}}")
	// AKS adds to every webhook's namespaceSelector, and so becomes the manager of that field.
	kubectl(t, cluster, "patch", webhook, "--field-manager=admissionsenforcer", "--type=json", "-p",
		`[{"op":"add","path":"/webhooks/0/namespaceSelector","value":{"matchExpressions":[{"key":"control-plane","operator":"NotIn","values":["true"]}]}}]`)
	for _, serverSide := range []string{"true", "false"} {
		expectCertificatesKept(t, cluster, namespace, func() {
			run("upgrade release chart --reuse-values --server-side=" + serverSide + " --set=image=example.com/routing:" + serverSide)
		})
	}
	run("uninstall release")
	expectNoInjector(t, cluster)
	if got := kubectl(t, cluster, "get", "-n", namespace, "workspaceblocks"); !strings.Contains(got, "ana@example.com") {
		t.Errorf("after two upgrades and an uninstall, the blocks are:\n%s", got)
	}
}

// finishRollouts stands in for the Deployments' pods.
func finishRollouts(t *testing.T, cluster *localcluster.Cluster) {
	var background wait.Group
	t.Cleanup(background.Wait)
	background.Start(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			var list appsv1.DeploymentList
			_ = cluster.List(ctx, &list)
			for _, d := range list.Items {
				if n := *d.Spec.Replicas; d.Status.ObservedGeneration != d.Generation {
					d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n}
					_ = cluster.Status().Update(ctx, &d)
				}
			}
		}, 200*time.Millisecond)
	})
}

func TestDeployInstallsTheInjector(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		openShift bool
		remove    []string
	}{
		"Kubernetes": {false, []string{"undeploy"}},
		"OpenShift":  {true, []string{"deploy", "INJECTOR=0"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// A cluster has room for one installation, and the test needs it untouched. Undeploy waits for the garbage collector.
			cluster := ownCluster(t, localcluster.Options{OpenShift: test.openShift, Controllers: !test.openShift})
			kubectl(t, cluster, "delete", "clusterrolebinding", "workspace-routing")
			run := func(args ...string) string {
				t.Helper()
				out, err := runMake(t, cluster.Kubeconfig, args...)
				if err != nil {
					t.Fatalf("make %v: %v:\n%s", args, err, out)
				}
				return out
			}
			makeFails(t, cluster.Kubeconfig, "INJECTOR 'yes' is neither", "deploy", "INJECTOR=yes")
			makeFails(t, cluster.Kubeconfig, "The controller is not ready", "deploy", "NAMESPACE=default", "ROUTING_SUFFIX=apps.example.com", "INJECTOR=1")
			expectNoInjector(t, cluster)

			finishRollouts(t, cluster)
			run("deploy", "INJECTOR=1")
			expectInjector(t, cluster, "default", test.openShift)
			expectCertificatesKept(t, cluster, "default", func() { run("deploy", "IMG=example.com/routing:2") })
			image := kubectl(t, cluster, "get", "-n", "default", "deployment", injectorName, "-o", "jsonpath={..image}")
			if diff := cmp.Diff("example.com/routing:2", image); diff != "" {
				t.Errorf("an upgrade without INJECTOR (-want +got):\n%s", diff)
			}

			out := run(test.remove...)
			if untilFirst, _, _ := strings.Cut(out, " deleted"); !strings.Contains(untilFirst, "mutatingwebhookconfiguration") {
				t.Errorf("the webhook has to go first:\n%s", out)
			}
			expectNoInjector(t, cluster)
		})
	}
}
