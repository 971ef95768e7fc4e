package cli

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestValidate(t *testing.T) {
	const (
		empty = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: workspace-routing}\ndata:\n"
		valid = "standard input: valid\n"
	)
	for _, test := range []struct{ name, args, stdin, out, problems string }{
		{name: "argument", args: "testdata/config.yaml", out: "testdata/config.yaml: valid\n"},
		{name: "flag", args: "-f testdata/config.yaml", out: "testdata/config.yaml: valid\n"},
		{name: "gateway", stdin: editedTestdata(t, "config.yaml", "route\n", "gateway\n  gateway.parent: a/b\n"), out: valid},
		{name: "OpenShift supplies the suffix", args: "--openshift", stdin: empty, out: valid},
		{name: "route implies OpenShift", stdin: empty + "  cluster.routing.platform: route\n", out: valid},
		{name: "other kind", args: "testdata/routing.yaml", problems: "testdata/routing.yaml: holds no ConfigMap, only kind WorkspaceRouting"},
		{
			name:  "every problem",
			stdin: empty + "  cluster.routing.http_port: 80\n  ingress.clas: a\n  cluster.routing.grace_period: soon\n",
			problems: `standard input: cluster.routing.http_port: must be a string; put the number in quotes
standard input: ingress.clas: unknown key; did you mean ingress.class?
standard input: cluster.routing.grace_period: "soon" is not a duration such as 30m, 8h or 2d
standard input: cluster.routing.suffix: missing, and the cluster names no apps domain; set it to a domain with a wildcard DNS record, such as apps.example.com`,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			out, problems := runOffline(validateCommand, test.args, test.stdin)
			if diff := cmp.Diff([]string{test.out, test.problems}, []string{out, problems}); diff != "" {
				t.Errorf("output and error (-want +got):\n%s", diff)
			}
		})
	}
}
