package inject

import (
	"os"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

// The injector does not see a DevWorkspace's pod, so the docs give the variable's value, which has to be the injector's.
func TestTheDevWorkspaceDocGivesEditorsTheSameLinksToPorts(t *testing.T) {
	doc, err := os.ReadFile("../../../docs/devworkspace.md")
	check(t, err)
	block := regexp.MustCompile("(?s)```yaml\n([^`]*VSCODE_PROXY_URI[^`]*)```").FindSubmatch(doc)
	if block == nil {
		t.Fatal("no example sets VSCODE_PROXY_URI")
	}
	// Only in this attribute does the operator leave {{port}} alone, and define its own variables first.
	var workspace struct {
		Spec struct {
			Template struct {
				Attributes struct{ WorkspaceEnv []corev1.EnvVar }
			}
		}
	}
	check(t, yaml.Unmarshal(block[1], &workspace))
	expand := strings.NewReplacer("login.example.com", "login.example", "$(DEVWORKSPACE_NAMESPACE)", "team", "$(DEVWORKSPACE_NAME)", "shop")
	var got []string
	for _, variable := range workspace.Spec.Template.Attributes.WorkspaceEnv {
		got = append(got, variable.Name+"="+expand.Replace(variable.Value))
	}

	source, err := ForNewPod(m.Solvers, m.Routing(t, m.Login+m.Endpoints(m.Secure)), m.Config(t))
	check(t, err)
	equal(t, "the variables", got, []string{"VSCODE_PROXY_URI=" + source.portURL})
}
