package test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// The controller has the chart's rights by namespace here, under the chart's admission policies.
func TestCustomKindsStopAndStart(t *testing.T) {
	t.Parallel()
	crds := []string{*devWorkspaceCRD, "testdata/devworkspaces.yaml", "testdata/sandboxes.yaml", "testdata/notebooks.yaml"}
	w := prepare(t, ownCluster(t, false, localcluster.Options{CRDs: crds}), noRouter, loginOnPaper)
	scoped := []string{"rbac.scope=namespaces", "rbac.namespaces={" + w.namespace + "}"}
	w.startFromChart(scoped...)
	label := "labels: {" + v1alpha1.LabelSleepsWith + ": %[1]s}"
	for name, object := range map[string]string{
		"sandbox":  "apiVersion: agents.x-k8s.io/v1beta1, kind: Sandbox, metadata: {name: %[1]s, " + label + "}, spec: {podTemplate: {spec: {}}}",
		"notebook": "apiVersion: kubeflow.org/v1, kind: Notebook, metadata: {name: %[1]s, " + label + "}, spec: {template: {spec: {}}}",
	} {
		w.kubectl("{"+fmt.Sprintf(object, name)+"}", "create", "-f", "-")
		w.apply(name, owner, "sleepAfter: 1h", "podSelector: {app: "+name+"}", endpoints(secure))
	}
	dev, other := w.operate("dev", oidcClass), w.operate("other", oidcClass)
	dev.annotate(oidcClass, "sleep-after", "1h")
	other.annotate(defaultClass, "sleep-after", "1h")

	// Nothing changes before the admin has installed the rights.
	for _, name := range []string{"sandbox", "notebook", dev.routingName} {
		contains(t, w.awaitMaySleep(name, v1alpha1.ReasonNoWorkload), "sleep.enabled")
		w.awaitGone(w.request(name, v1alpha1.ActionStop, 0))
		equal(t, "the policy has an idle time", strings.Contains(string(w.policySecret(name).Data[access.PolicyFile]), "sleep"), false)
	}
	withSleep := slices.Concat(scoped, []string{"sleep.enabled=true", "sleep.kinds={Sandbox,Notebook,DevWorkspace}"})
	// That version has no admission policies, so the rights must not be installed.
	if strings.Contains(w.kubectl("", "get", "--raw", "/version"), `"v1.29.`) {
		_, err := w.helm([]string{"upgrade"}, w.namespace, maps.Clone(w.data), withSleep...)
		contains(t, fmt.Sprint(err), "needs a ValidatingAdmissionPolicy")
		return
	}
	w.helmUpgrade(withSleep...)
	w.restart()

	fields := map[string]func() string{
		"sandbox": func() string { return w.kubectl("", "get", "sandbox/sandbox", "-o=jsonpath={.spec.operatingMode}") },
		"notebook": func() string {
			return fmt.Sprint(strings.Contains(w.kubectl("", "get", "notebook/notebook", "-o=yaml"), "kubeflow-resource-stopped:"))
		},
		dev.routingName: func() string { return w.kubectl("", "get", "devworkspace/dev", "-o=jsonpath={.spec.started}") },
	}
	for name, want := range map[string][2]string{"sandbox": {"Suspended", "Running"}, "notebook": {"true", "false"}, dev.routingName: {"false", "true"}} {
		w.awaitMaySleep(name, v1alpha1.ReasonSleepsWhenIdle)
		equal(t, "the answer to Stop", w.answerTo(w.request(name, v1alpha1.ActionStop, 0)), "")
		equal(t, "the field of the stopped "+name, fields[name](), want[0])
		if name == dev.routingName {
			dev.deleteSource()
			w.until(name, "mirrors the stop", func(r *routing) bool { return r.Spec.Stopped && r.Status.ObservedGeneration == r.Generation })
		}
		w.awaitStop(name, v1alpha1.ReasonStoppedByUser)
		equal(t, "the answer to Start", w.answerTo(w.request(name, v1alpha1.ActionStart, 0)), "")
		equal(t, "the field of the started "+name, fields[name](), want[1])
	}
	dev.createSource()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		w.await(name, ready)
	}

	// An annotation for a class that the workspace does not have is no consent, and a mistyped one must not fail the workspace.
	equal(t, "the workloads of the other DevWorkspace", w.routing(other.routingName).Status.Sleep, nil)
	dev.annotate(oidcClass, "sleep-after", "soon")
	w.awaitDevWorkspace(dev.routingName, ready, `"soon" is not a duration`)
	w.awaitMaySleep(dev.routingName, v1alpha1.ReasonNever)
	dev.annotate(oidcClass, "sleep-after", "null")
	w.until(dev.routingName, "has no workload", func(r *routing) bool { return r.Status.Sleep == nil })
}
