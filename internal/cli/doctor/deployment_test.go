package doctor

import (
	"errors"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
)

const oneReady = "spec: {replicas: 2}, status: {readyReplicas: 1}"

// deploymentWith returns the Deployment system/routing. It has a pod named "pod" if that has a container's status.
func deploymentWith(t *testing.T, fields, container string, err error, dependencies ...finding) *deployment {
	d := &deployment{Deployment: parse[appsv1.Deployment](t, "{metadata: {namespace: system, name: routing}, "+fields+"}"), err: err, dependencies: dependencies}
	if container != "" {
		d.pods = parse[[]corev1.Pod](t, "[{metadata: {name: pod}, status: {containerStatuses: [{image: ours, "+container+"}]}}]")
	}
	return d
}

// expectAll compares a check's findings in order, as expect does.
func expectAll(t *testing.T, name string, got []finding, want ...finding) {
	t.Helper()
	if len(got) != len(want) {
		t.Errorf("%s:\n got %q\nwant %q", name, got, want)
		return
	}
	for i := range got {
		expect(t, row{name, got[i], want[i]})
	}
}

func TestDiagnoseDeployment(t *testing.T) {
	t.Parallel()
	with := func(fields, container string, dependencies ...finding) []finding {
		return diagnoseDeployment(deploymentWith(t, fields, container, nil, dependencies...))
	}
	const (
		creating = "state: {waiting: {reason: ContainerCreating}}"
		noImage  = "state: {waiting: {reason: ImagePullBackOff}}"
		crashing = "state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1}}"
		stuck    = `status: {readyReplicas: 1, conditions: [{type: Progressing, status: "False"}]}`
	)
	missing, unreadable, pull := brokenf("create it", "no Secret"), diagnoseError(errForbidden), finding{broken, "cannot pull the image ours", "imagePullSecrets"}
	expectAll(t, "ready", with(oneReady, "", unreadable), finding{passed, "1 of 2 replicas", ""})
	expectAll(t, "no pod", with("", ""), finding{broken, "no replica", "describe deployment routing"})
	expectAll(t, "scaled down", with("spec: {replicas: 0}", ""), finding{broken, "no replica", "scale deployment routing"})
	expectAll(t, "not started", with("", creating, unreadable), unreadable, finding{broken, "no replica", "describe pod pod"})
	expectAll(t, "running", with("", "state: {running: {}}"), finding{broken, "no replica", "kubectl -n system logs pod"})
	expectAll(t, "crashing", with("", crashing), finding{broken, "no replica", "logs pod"})
	expectAll(t, "a cause in place of the log", with("", crashing, missing), missing)
	expectAll(t, "two causes", with("", noImage, missing), missing, pull)
	expectAll(t, "an old pod is still ready", with(oneReady, noImage), pull)
	expectAll(t, "a new pod that is not ready", with(oneReady, crashing), finding{warning, "but pod pod is not", "logs pod"})
	expectAll(t, "a stuck rollout", with(stuck, crashing), finding{warning, "rollout is stuck", "logs pod"})
}

func TestDiagnoseControllerDeployment(t *testing.T) {
	t.Parallel()
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	with := func(fields string, err error, lease string) []finding {
		return diagnoseControllerDeployment(deploymentWith(t, fields, "", err), parse[coordinationv1.LeaseSpec](t, lease), now)
	}
	const recent, old = `renewTime: "2030-01-01T11:59:01.000000Z"`, `renewTime: "2030-01-01T11:59:00.000000Z"`
	expectAll(t, "ready", with(oneReady, nil, "{holderIdentity: a, "+recent+"}"), finding{passed, "1 of 2 replicas", ""})
	expectAll(t, "only a lease", with("", errNotFound, "{holderIdentity: a, "+recent+"}"), finding{passed, "a holds the lease", ""})
	expectAll(t, "an old lease", with("", errNotFound, "{holderIdentity: a, "+old+"}"), finding{broken, "no Deployment system/routing", "-n"})
	crashing := deploymentWith(t, "", "lastState: {terminated: {reason: OOMKilled}}", nil)
	expectAll(t, "the lease of a pod that has crashed",
		diagnoseControllerDeployment(crashing, parse[coordinationv1.LeaseSpec](t, "{holderIdentity: pod_1, "+recent+"}"), now), finding{broken, "no replica", "logs pod"})
	expectAll(t, "a released lease", with("", nil, "{"+recent+"}"), finding{broken, "no replica", ""})
	expectAll(t, "forbidden", with("", errForbidden, "{}"), finding{unknown, "no role", ""})
}

func TestDiagnoseDependencies(t *testing.T) {
	t.Parallel()
	all := dependenciesOf(parse[*corev1.PodSpec](t, `
volumes:
  - {name: keys, secret: {secretName: keys}}
  - {name: client, secret: {secretName: client, items: [{key: theirs, path: ours}]}}
  - {name: extra, secret: {secretName: extra, optional: true}}
containers:
  - args: [--signing-keys=/keys, --client-secret-file=/keys2/ours]
    volumeMounts: [{name: keys, mountPath: /keys}, {name: client, mountPath: /keys2}]
    env:
      - {name: A, valueFrom: {configMapKeyRef: {name: login, key: url}}}
      - {name: B, valueFrom: {configMapKeyRef: {name: login, key: issuer}}}
      - {name: C, value: text}`))
	if len(all) != 3 {
		t.Fatalf("got the dependencies %v", all)
	}
	with := func(at int, err error, have ...string) finding {
		return diagnoseDependency("system", all[at], have, err)
	}
	expect(t,
		row{"signing keys", with(0, nil, "2.pem"), finding{}},
		row{"no signing key", with(0, nil), finding{broken, "holds no signing key", "docs/oidc.md"}},
		row{"an item", with(1, nil, "theirs"), finding{}},
		row{"no such item", with(1, nil, "ours"), finding{broken, "lacks the key theirs", "--from-literal theirs=..."}},
		row{"forbidden", with(1, errForbidden), finding{unknown, "no role", ""}},
		row{"one of two keys", with(2, nil, "url"), finding{broken, "lacks the key issuer", `patch configmap login -p "$(kubectl -n system create configmap login --from-literal issuer=... --dry-run`}},
		row{"variables", with(2, errNotFound), finding{broken, "ConfigMap system/login", "create configmap login --from-literal url=... --from-literal issuer=..."}},
	)
}

func TestDiagnoseInjector(t *testing.T) {
	t.Parallel()
	ready, down, missing := deploymentWith(t, oneReady, "", nil), deploymentWith(t, "", "", nil), deploymentWith(t, "", "", errNotFound)
	call := func(text string) webhookCall { return readWebhookCall("ours", nil, errors.New(text)) }
	failed, cannotCall := call(`failed calling webhook "ours": timeout`), finding{broken, "cannot call it", ""}
	byReplicas := finding{passed, "1 of 2 replicas", "could not test"}
	expectAll(t, "not installed", diagnoseInjector(missing, errNotFound, webhookCall{}))
	expectAll(t, "no sign of one", diagnoseInjector(missing, errForbidden, webhookCall{}))
	expectAll(t, "its own refusal", diagnoseInjector(down, nil, call(`admission webhook "ours" denied the request: no routing`)), finding{passed, "it answers", ""})
	expectAll(t, "a firewall", diagnoseInjector(ready, nil, failed), finding{broken, "timeout", "port 9443"})
	expectAll(t, "down", diagnoseInjector(down, nil, failed), cannotCall, finding{broken, "no replica", "describe"})
	expectAll(t, "only its webhook is left", diagnoseInjector(missing, nil, failed), finding{broken, "cannot call it", "delete mutatingwebhookconfiguration"})
	expectAll(t, "no webhook", diagnoseInjector(ready, errNotFound, webhookCall{}), finding{broken, "no MutatingWebhookConfiguration", "install"})
	expectAll(t, "another webhook is down", diagnoseInjector(ready, nil, call(`failed calling webhook "theirs"`)), byReplicas)
	expectAll(t, "admitted unchanged", diagnoseInjector(ready, nil, readWebhookCall("ours", trialPod("system"), nil)), byReplicas)
	if namespace := trialPod("default").Namespace; namespace == "default" {
		t.Error("the dry run is in the namespace that the webhook skips")
	}
}
