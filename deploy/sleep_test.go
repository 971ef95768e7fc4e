package deploy_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

const (
	sleep          = "sleep: {enabled: true}\n"
	sleepEveryKind = "sleep: {enabled: true, kinds: [Deployment, StatefulSet, Sandbox, Notebook, DevWorkspace]}\n"
	sleepRole      = "ClusterRole/workspace-routing-sleep"
)

func TestSleepFilesMatchTheChart(t *testing.T) {
	t.Parallel()
	const byNamespace = "rbac: {scope: namespaces, gatewayAPI: true}\n"
	binding := strings.Replace(sleepRole, "/", "Binding/", 1)
	for file, test := range map[string]struct {
		values  string
		objects []string
	}{
		"sleep.yaml":                       {"", []string{sleepRole, binding}},
		"sleep-kubernetes-namespaces.yaml": {byNamespace, []string{sleepRole, tenantRole, binding}},
		"sleep-openshift-namespaces.yaml":  {byNamespace + "openshift: true", []string{sleepRole, tenantRole, binding}},
	} {
		want := render(t, suffix+login+injector+sleep+test.values)
		maps.DeleteFunc(want, func(key string, _ map[string]any) bool { return !slices.Contains(test.objects, key) })
		if diff := cmp.Diff(want, read(t, file)); diff != "" || len(want) != len(test.objects) {
			t.Errorf("%s (-chart +file):\n%s", file, diff)
		}
	}
}

// The ConfigMap and the injector decide what a workspace's pod looks like, so sleep must leave them alone.
func TestSleepChangesOnlyTheControllersRights(t *testing.T) {
	t.Parallel()
	off := render(t, suffix+login+injector)
	const rights = "ClusterRole/workspace-routing-sleep ClusterRole/workspace-routing-tenant ClusterRoleBinding/workspace-routing-sleep Deployment/workspace-routing"
	for values, want := range map[string]string{
		"sleep: {kinds: [Sandbox]}": "",
		// These two are the values of an older release, with --reuse-values.
		"sleep: null":                         "",
		"sleep: {enabled: true, kinds: null}": rights,
		"sleep: {enabled: true, kinds: [Notebook, Notebook]}": rights +
			" ValidatingAdmissionPolicy/workspace-routing-sleep-notebooks ValidatingAdmissionPolicyBinding/workspace-routing-sleep-notebooks",
	} {
		on := render(t, suffix+login+injector+values)
		changed := slices.DeleteFunc(slices.Sorted(maps.Keys(on)), func(key string) bool { return cmp.Equal(on[key], off[key]) })
		if got := strings.Join(changed, " "); got != want {
			t.Errorf("%q changes %q, want %q", values, got, want)
		}
	}
}

func TestCustomKindsNeedAdmissionPolicies(t *testing.T) {
	t.Parallel()
	const sandbox = "sleep: {enabled: true, kinds: [Sandbox]}"
	const withKinds = "--api-versions=apps/v1/Deployment"
	for _, test := range []struct {
		values, flag string
		isRefused    bool
	}{
		{sleep, "--kube-version=1.29.4", false},
		{sandbox, "--kube-version=1.29.4", true},
		{sandbox, withKinds, true},
		{sandbox, withKinds + ",admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy", false},
	} {
		_, err := helm(suffix+test.values, test.flag)
		if (err != nil) != test.isRefused || err != nil && !strings.Contains(err.Error(), "Sandbox, which needs a ValidatingAdmissionPolicy") {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

// expectSleep checks where the controller may stop workloads: "all", "b" for the bound namespace, or "-".
func (s site) expectSleep(t *testing.T, cluster *localcluster.Cluster, where string) {
	t.Helper()
	watch := "all"
	if where == "-" {
		watch = where
	}
	s.expect(t, cluster,
		expectation{localcluster.Name, right{"watch", "statefulsets", "apps", ""}, watch},
		expectation{localcluster.Name, right{"patch", "statefulsets/scale", "apps", ""}, where},
	)
}

// customKind describes a kind of workload as the controller uses it. Consent is an object's metadata, and stop and start are merge patches.
type customKind struct{ kind, version, otherVersion, consent, field, stop, start string }

func (k customKind) object(apiVersion, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(apiVersion)
	object.SetKind(k.kind)
	object.SetNamespace("default")
	object.SetName(name)
	return object
}

func TestSleepPoliciesConfineTheController(t *testing.T) {
	t.Parallel()
	cluster := ownCluster(t, localcluster.Options{CRDs: []string{"../test/testdata/sandboxes.yaml", "../test/testdata/notebooks.yaml", "../test/testdata/devworkspaces.yaml"}})
	if strings.Contains(kubectl(t, cluster, "get", "--raw", "/version"), `"v1.29.`) {
		if _, err := helm(suffix+sleepEveryKind, "--dry-run=server", "--kubeconfig="+cluster.Kubeconfig); err == nil || !strings.Contains(err.Error(), "does not serve that API") {
			t.Errorf("on a cluster with no admission policies: got %v", err)
		}
		return
	}
	installed, err := helm(suffix+sleepEveryKind, "--namespace=default", "--show-only=templates/rbac.yaml", "--show-only=templates/sleep-policy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	removeRoles(t, cluster, "default")
	apply(t, cluster, string(installed))
	// Without the right to delete, this cluster would refuse an owner reference before it asks the policy.
	kubectl(t, cluster, "create", "role", "delete", "--verb=delete", "--resource=sandboxes,notebooks,devworkspaces")
	kubectl(t, cluster, "create", "rolebinding", "delete", "--role=delete", "--serviceaccount=default:workspace-routing")
	as := rest.CopyConfig(cluster.Config)
	as.Impersonate.UserName = "system:serviceaccount:default:workspace-routing"
	controller, err := client.New(as, client.Options{})
	if err != nil {
		t.Fatal(err)
	}

	const label, sleepAfter = "labels: {workspacerouting.io/sleeps-with: shop}", ".routing.controller.devfile.io/sleep-after"
	for _, k := range []customKind{
		{"Sandbox", "agents.x-k8s.io/v1beta1", "agents.x-k8s.io/v1alpha1", label, "spec.operatingMode",
			"spec: {operatingMode: Suspended}", "spec: {operatingMode: Running}"},
		{"Notebook", "kubeflow.org/v1", "kubeflow.org/v1beta1", label, "the annotation kubeflow-resource-stopped",
			"metadata: {annotations: {kubeflow-resource-stopped: now}}", "metadata: {annotations: {kubeflow-resource-stopped: null}}"},
		{"DevWorkspace", "workspace.devfile.io/v1alpha2", "", "annotations: {workspace-routing-oidc" + sleepAfter + ": 1h}", "spec.started",
			"{spec: {started: false}, metadata: {annotations: {controller.devfile.io/stopped-by: inactivity}}}",
			"{spec: {started: true}, metadata: {annotations: {controller.devfile.io/stopped-by: null}}}"},
	} {
		t.Run(k.kind, func(t *testing.T) {
			var documents strings.Builder
			for name, metadata := range map[string]string{
				"consenting": k.consent + ", finalizers: [example.com/a]",
				"bare":       k.consent,
				"silent":     "",
				"foreign":    "labels: {workspacerouting.io/sleeps-with: ''}, annotations: {che" + sleepAfter + ": 1h, workspace-routings" + sleepAfter + ": 1h}",
			} {
				fmt.Fprintf(&documents, "---\n{apiVersion: %s, kind: %s, spec: {podTemplate: {image: a}}, metadata: {name: %s, namespace: default, %s}}\n", k.version, k.kind, name, metadata)
			}
			// Apply would add an annotation.
			if _, err := cluster.Kubectl(t.Context(), documents.String(), "create", "-f", "-"); err != nil {
				t.Fatal(err)
			}
			patch := func(as client.Client, version, name, change string, options ...client.PatchOption) error {
				body, err := yaml.YAMLToJSON([]byte(change))
				if err != nil {
					t.Fatal(err)
				}
				return as.Patch(t.Context(), k.object(version, name), client.RawPatch(types.MergePatchType, body), options...)
			}
			isRefused := func(err error, cause string) bool {
				return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "workspace-routing may change "+cause)
			}
			noConsent, otherField := "only a "+k.kind+" that has", "only "+k.field
			if wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
				err = patch(controller, k.version, "silent", k.stop, client.DryRunAll)
				return isRefused(err, noConsent), nil
			}) != nil {
				t.Fatalf("a workload that has not consented: got %v", err)
			}

			if err := patch(cluster, k.version, "consenting", "metadata: {labels: {team: a}, annotations: {note: a}}"); err != nil {
				t.Fatal(err)
			}
			for _, name := range []string{"consenting", "bare"} {
				for _, change := range []string{k.stop, k.start} {
					if err := patch(controller, k.version, name, change); err != nil {
						t.Errorf("%s, %s: %v", name, change, err)
					}
				}
			}
			type refusal struct{ version, name, change, cause string }
			refusals := []refusal{
				{k.version, "foreign", k.stop, noConsent},
				{k.version, "silent", "metadata: {" + k.consent + "}", noConsent},
				{k.version, "consenting", "spec: {podTemplate: {image: b}}", otherField},
				{k.version, "consenting", "spec: {podTemplate: null}", otherField},
				{k.version, "consenting", "spec: {volumeClaimTemplates: [{}]}", otherField},
				{k.version, "consenting", "spec: null", otherField},
				{k.version, "consenting", "metadata: {labels: {team: b}}", otherField},
				{k.version, "consenting", "metadata: {annotations: {note: b}}", otherField},
				{k.version, "consenting", "metadata: {annotations: {note: null}}", otherField},
				{k.version, "bare", "metadata: {annotations: {note: a}}", otherField},
				{k.version, "consenting", "metadata: {finalizers: null}", otherField},
				{k.version, "consenting", "metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: a, uid: a}]}", otherField},
			}
			if k.otherVersion != "" {
				refusals = append(refusals, refusal{k.otherVersion, "consenting", k.stop, "a " + k.kind + " only in version"})
			}
			for _, test := range refusals {
				if err := patch(controller, test.version, test.name, test.change, client.DryRunAll); !isRefused(err, test.cause) {
					t.Errorf("%+v: got %v", test, err)
				}
				if err := patch(cluster, test.version, test.name, test.change, client.DryRunAll); err != nil {
					t.Errorf("%+v, by somebody else: %v", test, err)
				}
			}
		})
	}

	// A new release of a CRD can add a default, which the controller's patch then stores.
	kubectl(t, cluster, "patch", "crd", "sandboxes.agents.x-k8s.io", "--type=json", "-p",
		`[{"op":"add","path":"/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/added","value":{"type":"string","default":"a"}}]`)
	kubectl(t, cluster, "wait", "sandbox/bare", "--for=jsonpath={.spec.added}=a", "--timeout=1m")
	sandbox := customKind{kind: "Sandbox"}.object("agents.x-k8s.io/v1beta1", "bare")
	if err := controller.Patch(t.Context(), sandbox, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"operatingMode":"Suspended"}}`))); err != nil {
		t.Errorf("after a new default: %v", err)
	}
}
