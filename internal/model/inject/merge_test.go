package inject

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const app = `{name: app, image: app}`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func source(t *testing.T, name, spec string, keys ...string) Source {
	t.Helper()
	routing := m.Routing(t, spec)
	routing.Name = name
	s, err := ForNewPod(m.Solvers, routing, m.Config(t, keys...))
	check(t, err)
	return s
}

func podOf(t *testing.T, spec string) []byte {
	pod, err := yaml.YAMLToJSON([]byte("{spec: {" + spec + "}}"))
	check(t, err)
	return pod
}

func merged(t *testing.T, pod []byte, sources ...Source) (Result, corev1.PodSpec) {
	t.Helper()
	return mergedFor(t, Target{}, pod, sources...)
}

func mergedFor(t *testing.T, target Target, pod []byte, sources ...Source) (Result, corev1.PodSpec) {
	t.Helper()
	result, err := Merge(pod, sources, target)
	check(t, err)
	var typed corev1.Pod
	check(t, json.Unmarshal(result.Pod, &typed))
	return result, typed.Spec
}

// outline names a pod's containers, each with its variables and mounts, and then its volumes.
func outline(spec corev1.PodSpec) (names []string) {
	for _, c := range append(spec.InitContainers, spec.Containers...) {
		words := []string{c.Name + ":"}
		for _, v := range c.Env {
			words = append(words, v.Name)
		}
		for _, mount := range c.VolumeMounts {
			words = append(words, mount.MountPath)
		}
		names = append(names, strings.Join(words, " "))
	}
	for _, v := range spec.Volumes {
		names = append(names, v.Name)
	}
	return names
}

func TestMergeAddsAndLaterTakesAway(t *testing.T) {
	before := podOf(t, `initContainers: [{name: init}], containers: [{name: app, env: [{name: OWN, value: $(WORKSPACE_URL)}]}], volumes: [{name: own}]`)
	first, spec := merged(t, before, source(t, "shop", m.Login+m.Endpoints(m.Secure, m.API, m.DB), "url_file=true"))
	equal(t, "with a login and the file", outline(spec), []string{
		"init: WORKSPACE_URL WORKSPACE_HOSTS WORKSPACE_URL_API WORKSPACE_URL_WEB VSCODE_PROXY_URI /var/run/workspace-urls",
		"app: WORKSPACE_URL WORKSPACE_HOSTS WORKSPACE_URL_API WORKSPACE_URL_WEB VSCODE_PROXY_URI OWN /var/run/workspace-urls",
		"workspace-routing-proxy: /var/run/workspace-routing", "own", "workspace-routing-login", "workspace-routing-urls",
	})
	plain := source(t, "shop", m.Endpoints(m.Web))
	again, spec := merged(t, first.Pod, plain)
	equal(t, "with neither", outline(spec), []string{"init: WORKSPACE_URL WORKSPACE_HOSTS WORKSPACE_URL_WEB", "app: WORKSPACE_URL WORKSPACE_HOSTS WORKSPACE_URL_WEB OWN", "own"})
	direct, _ := merged(t, before, plain)
	equal(t, "as if it had never had them", string(again.Pod), string(direct.Pod))
}

func TestVariables(t *testing.T) {
	endpoint := func(name, more string) string { return "{name: '" + name + "', targetPort: 80" + more + "}" }
	for _, tc := range []struct {
		name, env string
		routings  []string
		// want has each variable, with the readable part of its hosts.
		want, warning string
	}{
		{name: "a path stays text", routings: []string{m.Endpoints(endpoint("web", ", path: '/$(HOME)/$$'"))},
			want: "URL=https://a-web/$$(HOME)/$$$$ HOSTS=a-web URL_WEB=https://a-web/$$(HOME)/$$$$"},
		{name: "any name", routings: []string{m.Endpoints(endpoint("My app.é", ", protocol: ws"))}, want: "URL=wss://a-my-app HOSTS=a-my-app URL_MY_APP__=wss://a-my-app"},
		{name: "the user's win", env: "{name: WORKSPACE_URL, value: mine}, {name: WORKSPACE_HOSTS, valueFrom: {fieldRef: {fieldPath: x}}}",
			routings: []string{m.Endpoints(m.Web)}, want: "URL_WEB=https://a-web URL=mine HOSTS="},
		{name: "nothing public", routings: []string{m.Endpoints(m.DB)}},
		{name: "two routings", routings: []string{m.Endpoints(m.Web), m.Endpoints(m.API)}, want: "URL=https://a-web HOSTS=a-web,b-api URL_API=https://b-api URL_WEB=https://a-web"},
		{name: "the second names its main endpoint", routings: []string{m.Endpoints(m.Web), m.Endpoints(endpoint("ide", ", attributes: {type: main}"))},
			want: "URL=https://b-ide HOSTS=a-web,b-ide URL_IDE=https://b-ide URL_WEB=https://a-web"},
		{name: "two names for one variable", routings: []string{m.Endpoints(endpoint("x-y", "")), m.Endpoints(endpoint("x_y", ""))},
			want: "URL=https://a-x-y HOSTS=a-x-y,b-x-y", warning: "WORKSPACE_URL_X_Y is not set"},
	} {
		var sources []Source
		for i, spec := range tc.routings {
			sources = append([]Source{source(t, string(rune('a'+i)), spec)}, sources...)
		}
		result, spec := merged(t, podOf(t, "containers: [{name: app, env: ["+tc.env+"]}]"), sources...)
		var got []string
		for _, v := range spec.Containers[0].Env {
			got = append(got, strings.TrimPrefix(v.Name, "WORKSPACE_")+"="+hashAndSuffix.ReplaceAllString(v.Value, ""))
		}
		equal(t, tc.name, strings.Join(got, " "), tc.want)
		if warnings := strings.Join(result.Warnings, "\n"); !strings.Contains(warnings, tc.warning) || (warnings == "") != (tc.warning == "") {
			t.Errorf("%s: warnings %q", tc.name, warnings)
		}
	}
}

var hashAndSuffix = regexp.MustCompile(`-[a-z2-7]{13}\.apps\.example`)

func TestAVariableThatTheUserHasChangedIsTheirs(t *testing.T) {
	first, spec := merged(t, podOf(t, "containers: ["+app+"]"), source(t, "shop", m.Endpoints(m.Web)))
	edited := strings.Replace(string(first.Pod), spec.Containers[0].Env[0].Value, "mine", 1)
	_, spec = merged(t, []byte(edited), source(t, "moved", m.Endpoints(m.Web)))
	env := spec.Containers[0].Env
	equal(t, "variables", []string{env[1].Name, env[1].Value[:13], env[2].Name, env[2].Value}, []string{"WORKSPACE_URL_WEB", "https://moved", "WORKSPACE_URL", "mine"})
}

func TestRefusals(t *testing.T) {
	login := source(t, "shop", m.Login+m.Endpoints(m.Secure), "url_file=true")
	for spec, want := range map[string]string{
		`containers: [{name: workspace-routing-proxy, image: other}]`:                                      "a container workspace-routing-proxy that is not the sidecar",
		`containers: [` + app + `], initContainers: [{name: workspace-routing-proxy}]`:                     "a container workspace-routing-proxy that is not the sidecar",
		`containers: [` + app + `], volumes: [{name: workspace-routing-login, emptyDir: {}}]`:              "a volume workspace-routing-login that is not the routing's",
		`containers: [{name: app, ports: [{containerPort: 14180}]}]`:                                       "container app has port 14180",
		`containers: [` + app + `], initContainers: [{name: mesh, ports: [{containerPort: 14180}]}]`:       "container mesh has port 14180",
		`containers: [{name: app, ports: [{name: login-proxy, containerPort: 80}]}]`:                       "a port named login-proxy",
		`containers: [{name: app, volumeMounts: [{name: own, mountPath: /var/run/workspace-urls}]}]`:       "mounts volume own at /var/run/workspace-urls",
		`containers: [{name: app, ports: [{containerPort: 14180, protocol: UDP}, {containerPort: 8080}]}]`: "",
		`os: {name: windows}, containers: [` + app + `]`:                                                   "the sidecar runs only on Linux",
		`containers: []`: "it has no container", `containers: [null]`: "not an object", `containers: {}`: "cannot read the pod",
	} {
		if _, err := Merge(podOf(t, spec), []Source{login}, Target{}); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
	for want, spec := range map[string]string{"256 KiB": strings.Repeat(app+",", 2000), "1 MiB": "{name: app, image: " + strings.Repeat("x", maxPodBytes) + "}"} {
		_, err := Merge(podOf(t, "containers: ["+spec+"]"), []Source{login}, Target{})
		equal(t, "past "+want, strings.Contains(fmt.Sprint(err), want), true)
	}
	_, err := Merge(podOf(t, "containers: ["+app+"]"), []Source{login, source(t, "other", m.Login+m.Endpoints(m.Secure))}, Target{})
	equal(t, "two sidecars", strings.Contains(fmt.Sprint(err), "WorkspaceRoutings other and shop both select the pod and add a sidecar"), true)
	result, _ := merged(t, podOf(t, "containers: ["+app+"]"), login, source(t, "other", m.Endpoints(m.API), "url_file=true"))
	equal(t, "two files", result.Warnings, []string{"the file of URLs has those of WorkspaceRouting other, and not of shop"})
}

func TestASidecarThatWasMergedByHand(t *testing.T) {
	login := source(t, "shop", m.Login+m.Endpoints(m.Secure))
	login.URLs, login.portURL = render.URLs{}, ""
	for _, tc := range []struct {
		name  string
		edit  func(*corev1.Container, *corev1.Volume)
		stale bool
	}{
		{"with what the API server fills in", func(c *corev1.Container, v *corev1.Volume) {
			c.TerminationMessagePolicy, c.Ports[0].HostPort, v.Secret.DefaultMode = corev1.TerminationMessageReadFile, 14180, new(int32(0o440))
			c.VolumeMounts, c.Env = append([]corev1.VolumeMount{{Name: "token"}}, c.VolumeMounts...), []corev1.EnvVar{{Name: "HTTPS_PROXY"}}
		}, false},
		{"from an older image", func(c *corev1.Container, _ *corev1.Volume) { c.Image = "sidecar:0" }, true},
		{"with a limit that has gone", func(c *corev1.Container, _ *corev1.Volume) {
			c.Resources.Limits["example.com/x"] = c.Resources.Limits["cpu"]
		}, true},
		{"on another port", func(c *corev1.Container, _ *corev1.Volume) { c.Ports[0].ContainerPort++ }, true},
	} {
		own := login.Additions.DeepCopy()
		tc.edit(&own.Containers[0], &own.Volumes[0])
		pod, err := json.Marshal(corev1.Pod{Spec: corev1.PodSpec{Containers: append(own.Containers, corev1.Container{Name: "app"}), Volumes: own.Volumes}})
		check(t, err)
		result, spec := merged(t, pod, login)
		equal(t, tc.name+" is replaced", []bool{len(result.Changes) > 0, cmp.Equal(spec.Containers[0], login.Additions.Containers[0])}, []bool{tc.stale, tc.stale})
	}
}

func TestUnknownFieldsAreKept(t *testing.T) {
	const later = `"later":{"n":9007199254740993}`
	pod := `{` + later + `,"metadata":{` + later + `},"spec":{` + later + `,"volumes":[{` + later + `}],"containers":[{` + later + `,"env":[{` + later + `}],"volumeMounts":[{` + later + `}]}]}}`
	result, _ := merged(t, []byte(pod), source(t, "shop", m.Login+m.Endpoints(m.Secure), "url_file=true"))
	equal(t, "fields", strings.Count(string(result.Pod), later), strings.Count(pod, later))
}

func TestMergingTwiceChangesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	anySource := func() Source {
		return source(t, pick("shop", "blog"), pick("", m.Login, "routingClass: openshift-oauth, access: {owner: ana}, ")+m.Endpoints(pick(m.Web, m.Secure), pick(m.API, m.DB)),
			"url_file="+pick("true", "false"), "protect_all="+pick("true", "false"), "sidecar_pull_secret="+pick("", "a", "b"))
	}
	anyTarget := func() Target { return Target{NativeSidecars: random.IntN(2) == 0} }
	for range 300 {
		pod := podOf(t, pick("", "initContainers: [{name: init}], ", "volumes: [], ")+pick("", "restartPolicy: Never, ")+
			pick("", "securityContext: {runAsUser: 0}, ", "imagePullSecrets: [{name: a}], ", "resources: {limits: {cpu: 400m}}, ")+"containers: [{name: app"+pick("", ", env: []", ", env: [{name: WORKSPACE_URL, value: mine}]")+"}]")
		earlier, _ := mergedFor(t, anyTarget(), pod, anySource())
		s, target := anySource(), anyTarget()
		once, updated := mergedFor(t, target, earlier.Pod, s)
		twice, _ := mergedFor(t, target, once.Pod, s)
		equal(t, "the pod", string(twice.Pod), string(once.Pod))
		equal(t, "changes", twice.Changes, nil)
		_, direct := mergedFor(t, target, pod, s)
		equal(t, "its sidecars after an earlier merge", slices.Sorted(slices.Values(layout(updated))), slices.Sorted(slices.Values(layout(direct))))
		equal(t, "its pull Secrets after an earlier merge", updated.ImagePullSecrets, direct.ImagePullSecrets)
		equal(t, "what it has after an earlier merge", slices.Sorted(slices.Values(outline(updated))), slices.Sorted(slices.Values(outline(direct))))
	}
}

func TestANewPodGetsTodaysSidecarOnTheServicesPort(t *testing.T) {
	routing, cfg := m.Routing(t, m.Login+m.Endpoints(m.Secure)), m.Config(t)
	running := m.Render(routing, cfg).PodAdditions
	running.Containers[0].Image, running.Containers[0].Ports[0].ContainerPort = "sidecar:0", 14185
	for phase, want := range map[v1alpha1.Phase]string{v1alpha1.PhaseReady: "sidecar:1 14185", v1alpha1.PhaseStopped: "sidecar:1 14180"} {
		routing.Spec.Stopped, routing.Status = phase == v1alpha1.PhaseStopped, v1alpha1.WorkspaceRoutingStatus{Phase: phase, PodAdditions: running}
		s, err := ForNewPod(m.Solvers, routing, cfg)
		check(t, err)
		equal(t, string(phase), fmt.Sprint(s.Additions.Containers[0].Image, " ", s.Additions.Containers[0].Ports[0].ContainerPort), want)
	}
}

func TestNoPodGoesWithoutWhatItsRoutingNeeds(t *testing.T) {
	noImage := m.Config(t)
	noImage.OIDC.Image = ""
	for _, tc := range []struct {
		spec string
		cfg  *config.Config
		want string
	}{
		{m.Login + m.Endpoints(m.Secure), noImage, "oidc.image"},
		{m.Login + m.Endpoints(m.Secure), m.Config(t, "allowed_classes=basic"), "is not allowed here"},
		{"routingClass: basik", m.Config(t), `has class "basik"`},
	} {
		if _, err := ForNewPod(m.Solvers, m.Routing(t, tc.spec), tc.cfg); !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("%s: got %v, want %q", tc.spec, err, tc.want)
		}
	}
	theirs := m.Routing(t, "routingClass: theirs")
	theirs.Status = v1alpha1.WorkspaceRoutingStatus{Phase: v1alpha1.PhaseReady, ObservedGeneration: 1, MainURL: "https://theirs.example"}
	s, err := ForNewPod(m.Solvers, theirs, noImage)
	check(t, err)
	equal(t, "another controller's", s.URLs.Main, theirs.Status.MainURL)
}

func TestAnnotate(t *testing.T) {
	uses := func(account, key string) Source {
		return Source{Account: account, Additions: v1alpha1.PodAdditions{ServiceAccountAnnotations: map[string]string{key: "url"}}}
	}
	own := map[string]string{"own": "text"}
	both := Annotate("sa", own, []Source{uses("sa", "b"), uses("sa", "a"), uses("other", "c")})
	equal(t, "two routings", both, map[string]string{"own": "text", "a": "url", "b": "url", Annotation: "a,b"})
	equal(t, "one", Annotate("sa", both, []Source{uses("sa", "a")}), map[string]string{"own": "text", "a": "url", Annotation: "a"})
	equal(t, "none", Annotate("sa", both, nil), own)
}
