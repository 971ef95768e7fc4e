package deploy_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// examples returns the code blocks of a page of the manual that contain a text.
func examples(t *testing.T, page, text string) (blocks []string) {
	t.Helper()
	content, err := os.ReadFile("../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile("(?s)```[a-z]+\n(.*?)```").FindAllStringSubmatch(string(content), -1) {
		if strings.Contains(match[1], text) {
			blocks = append(blocks, match[1])
		}
	}
	if blocks == nil {
		t.Fatalf("%s has no example with %q", page, text)
	}
	return blocks
}

func TestTheManualsLabelForAChartSurvivesUpgrades(t *testing.T) {
	cluster, _ := withTraefik.use(t)
	run := func(command string) {
		t.Helper()
		cmd := exec.Command("bash", "-c", command)
		cmd.Env = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig, "KUBECACHEDIR="+cluster.Dir+"/cache")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", command, err, out)
		}
	}
	run("helm install editor testdata/annotations-only")
	defer run("helm uninstall editor")
	run(examples(t, "pods.md", "kubectl patch deployment")[0])
	for _, serverSide := range []string{"true", "false"} {
		run("helm upgrade editor testdata/annotations-only --server-side=" + serverSide + " --set-string podAnnotations.a=" + serverSide)
		got := kubectl(t, cluster, "get", "deployment/code-server", "-o", `jsonpath={.spec.template.metadata.annotations.a} {.spec.template.metadata.labels.workspacerouting\.io/inject}`)
		if want := serverSide + " true"; got != want {
			t.Errorf("the annotation and the label after an upgrade: got %q, want %q", got, want)
		}
	}
}

func TestTheManualsNetworkPoliciesSuitTheChart(t *testing.T) {
	cluster, _ := withTraefik.use(t)
	policies := strings.Join(examples(t, "network.md", "kind: NetworkPolicy"), "---\n")
	if _, err := cluster.Kubectl(t.Context(), policies, "apply", "--validate=strict", "--dry-run=server", "-f", "-"); err != nil {
		t.Fatal(err)
	}
	chart := render(t, suffix+login+examples(t, "network.md", "networkPolicy:")[0])
	pod := at(chart["Deployment/workspace-routing-login"], "spec", "template")
	rule := at(decode(t, []byte(policies))["NetworkPolicy/allow-login-service"], "spec", "egress", 0)
	const label = "app.kubernetes.io/name"
	selectsPod := at(rule, "to", 0, "podSelector", "matchLabels", label) == at(pod, "metadata", "labels", label)
	if !selectsPod || at(rule, "ports", 0, "port") != at(pod, "spec", "containers", 0, "ports", 0, "containerPort") {
		t.Errorf("the rule %v does not lead to the login service's pod %v", rule, pod)
	}
}
