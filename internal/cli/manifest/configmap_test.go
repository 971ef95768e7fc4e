package manifest

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestConfigMap(t *testing.T) {
	const (
		ours  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: workspace-routing}\n"
		other = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: other}\ndata: {a: other}\n"
	)
	for _, test := range []struct {
		name, content string
		data          map[string]string
		problems      []string
	}{
		{"no data", ours, map[string]string{}, nil},
		{"text", edit(ours+"data:\n  a: 'off'\n  b: |\n    x: y\n  c:\n  d: 2026-01-02\n", "\n", "\r\n"), map[string]string{"a": "off", "b": "x: y\n", "c": "", "d": "2026-01-02"}, nil},
		{"the only one", other, map[string]string{"a": "other"}, nil},
		{"install file", shop + "---\n" + other + "---\n" + ours + "data: {a: ours}\n", map[string]string{"a": "ours"}, nil},
		{"ambiguous", other + "---\n" + other, nil, []string{"f: holds 2 ConfigMaps, of which exactly one must be named workspace-routing"}},
		{"none", shop, nil, []string{"f: holds no ConfigMap, only kind WorkspaceRouting"}},
		{"not strings", ours + "date: 1\ndata: {a: off, b: 80, c: {x: z}, d: [x], e: fine}\n", map[string]string{"e": "fine"}, []string{
			"f: date: unknown field",
			"f: a: must be a string; put it in quotes",
			"f: b: must be a string; put the number in quotes",
			"f: c: must be a string; put | after the key",
			"f: d: must be a string; separate the items with commas",
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			configMap, err := file(test.content).ConfigMap()
			checkProblems(t, err, test.problems)
			var data map[string]string
			if configMap != nil {
				data = configMap.Data
			}
			if diff := cmp.Diff(test.data, data); diff != "" {
				t.Errorf("data (-want +got):\n%s", diff)
			}
		})
	}
}
