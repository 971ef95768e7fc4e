package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/solver/basic"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oauth"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oidc"
)

// peakFileVariable makes the test binary act as the program, and names the file for its process status.
// The peak that wait reports would not do: it includes the parent's.
const peakFileVariable = "TEST_PEAK_FILE"

func TestMain(m *testing.M) {
	path := os.Getenv(peakFileVariable)
	if path == "" {
		os.Exit(m.Run())
	}
	if err := Command(render.Solvers{basic.New(), oauth.New(), oidc.New()}).Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
	}
	status, err := os.ReadFile("/proc/self/status")
	if err != nil || os.WriteFile(path, status, 0o600) != nil {
		os.Exit(1)
	}
}

type byteCount int

func (c *byteCount) Write(text []byte) (int, error) {
	*c += byteCount(len(text))
	return len(text), nil
}

// runMeasured runs a command in a process of its own. The files are named 0, 1 and so on.
func runMeasured(t *testing.T, args string, files []string) (printed byteCount, problems string, peakMiB int) {
	t.Helper()
	directory := t.TempDir()
	for i, content := range files {
		if err := os.WriteFile(filepath.Join(directory, fmt.Sprint(i)), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), self, strings.Fields(args)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = directory, []string{peakFileVariable + "=status"}, &printed, &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("%v: %.1000s", err, &stderr)
	}
	status, err := os.ReadFile(filepath.Join(directory, "status"))
	if err != nil {
		t.Fatal(err)
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var peakKiB int
	if _, err := fmt.Sscan(peak, &peakKiB); err != nil {
		t.Fatal(err)
	}
	return printed, stderr.String(), peakKiB >> 10
}

// numbered repeats text with a number in place of each §.
func numbered(count int, text, separator string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(text, "§", fmt.Sprint(i))
	}
	return strings.Join(items, separator)
}

func TestMemoryIsBoundedForAnyFile(t *testing.T) {
	t.Parallel()
	const (
		one       = "render --suffix a.example -f 0"
		withMap   = "render --config 1 -f 0"
		devfile   = "render --suffix a.example --devfile 0"
		injecting = "inject --suffix a.example -f 0"
		tooMany   = "only 100 are listed"
		typeMeta  = `"apiVersion":"workspacerouting.io/v1alpha1","kind":"WorkspaceRouting"`
		// A comment makes JSON into YAML.
		asYAML = "#\n"
	)
	times := strings.Repeat
	list := func(count int, item string) string { return "[" + numbered(count, item, ",") + "]" }
	fields := func(count int, field string) string { return "{" + numbered(count, field, ",") + "}" }
	nested := func(depth int, key, value string) string {
		return times(`{"`+key+`":`, depth) + value + times("}", depth)
	}
	routing := func(spec string) string {
		return `{` + typeMeta + `,"metadata":{"name":"r§"},"spec":{"podSelector":{"a":"b"},` + spec + `}}`
	}
	single := func(spec string) string { return numbered(1, routing(spec), "") }
	attribute := func(value string) string {
		return single(`"endpoints":{"c":[{"name":"e","targetPort":1,"attributes":{"a":` + value + `}}]}`)
	}
	largest := func(more string) string {
		var components []string
		for c := range 20 {
			components = append(components, fmt.Sprintf(`"c%d":%s`, c, list(128, fmt.Sprintf(`{"name":"%d-§","targetPort":%d§%s}`, c, c+1, more))))
		}
		return `"endpoints":{` + strings.Join(components, ",") + `}`
	}
	many := func(count int) string { return numbered(count, routing(largest("")), "\n---\n") }
	longNames := func(letter string) string {
		return strings.ReplaceAll(many(16), `"name":"r`, `"name":"`+times(letter, 245))
	}
	configMap := func(data string) string {
		return `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"cluster.routing.suffix":"a.example",` + data + `}}`
	}
	component := func(name, endpoints string) string {
		return `{"schemaVersion":"2.3.0","components":[{"name":"` + name + `","container":{"endpoints":` + endpoints + `}}]}`
	}
	pod := func(containers int) string {
		return `{"apiVersion":"v1","kind":"Pod","metadata":{"labels":{"a":"b","workspacerouting.io/inject":"true"}},"spec":{"containers":` + list(containers, `{"name":"c§"}`) + `}}`
	}
	long := times("k", 900)
	annotated := single(`"endpoints":` + fields(12, `"c§":`+list(120, `{"name":"e","targetPort":1,"annotations":`+fields(30, `"§":""`)+`}`)))
	people := `"access":{"owner":"a@a.example","users":` + list(97, `"§@a.example"`) + `},`
	secured := people + largest(`,"secure":true`)
	mostProxies := people + `"endpoints":{"c":` + list(128, `{"name":"e§","targetPort":1§,"secure":true}`) + `}`
	login := configMap(`"cluster.routing.tls":"router","oidc.image":"a","oidc.login_url":"https://login.a.example"`)

	for _, test := range []struct {
		name, args string
		files      []string
		// refusal is empty for input that has to work.
		refusal string
	}{
		{"deep JSON", one + " -o routing", []string{attribute(nested(9000, times("k", 95), "1"))}, "the limit is 1024 bytes"},
		{"deep lists", one, []string{attribute(times("[", 9000) + times("]", 9000))}, "the limit is 100 levels"},
		{"deep flow YAML", one, []string{asYAML + attribute(nested(9000, "k", "1"))}, "the limit is 100 levels"},
		{"deep block YAML", one, []string{times("- ", 300_000) + "a"}, "the limit is 100 levels"},
		{"numbers in JSON", one + " -o routing", []string{attribute(list(600_000, "1"))}, "the limit is 200000 values"},
		{"numbers in YAML", one, []string{times("- 1\n", 600_000)}, "the limit is 300000 of the marks"},
		{"densest YAML", one, []string{fields(299_000, "ab")}, "the limit is 200000 values"},
		{"comments", one, []string{times("- a #b\n", 149_000)}, "not an object"},
		{"comments alone", one, []string{"a:\n" + times("  #\n\n#\n\n", 149_000) + "b:"}, "kind: missing"},
		{"small objects", one, []string{asYAML + attribute(list(1600, nested(89, "k", "1")))}, "the limit is 50000 values"},
		{"aliases", one, []string{"a: &a " + list(1000, "{}") + "\nb: " + list(1000, "*a")}, "the limit is 200000 values"},
		{"aliases as keys", one, []string{"a: &a " + long + "\nb: " + list(50_000, "{*a : 1}")}, "the limit is 6 MiB"},
		{"aliases of escapes", one, []string{attribute(`[&a "` + times("<", 1<<20) + `",*a,*a,*a,*a]`)}, "a cluster stores at most"},
		{"documents in JSON", one, []string{times("{}", 190_000)}, "the limit is 10000 documents"},
		{"documents in YAML", one, []string{times("---\n", 290_000)}, "the limit is 200000 values"},
		{"list items", one, []string{`{"apiVersion":"v1","kind":"PodList","items":` + list(190_000, "{}") + "}"}, "the limit is 10000 documents"},
		{"duplicates in YAML", one, []string{long + ": " + fields(190_000, "a")}, tooMany},
		{"duplicates in JSON", one, []string{nested(1, long, fields(190_000, `"a":1`))}, "duplicate field"},
		{"unknown fields", one, []string{single(`"endpoints":{"` + long + `":[` + fields(49_000, `"§":1`) + `]}`)}, tooMany},
		{"schema errors", one, []string{single(`"endpoints":{"` + long + `":` + list(49_000, "{}") + `}`)}, tooMany},
		{"owners", one, []string{`{` + typeMeta + `,"metadata":{"ownerReferences":[{"controller":true,"name":"` + times("a", 1<<20) + `"},` + list(24_000, `{"controller":true}`)[1:] + `}}`}, "metadata.ownerReferences: "},
		{"indentation", one + " -o routing", []string{attribute(nested(90, "k", `"`+times("a ", 700_000)+`a"`))}, "the limit is 80 MiB of output"},
		{"most values", one + " -o routing", []string{attribute(list(550, nested(89, "k", "1")))}, ""},
		{"long string", one + " -o routing", []string{asYAML + attribute(`"`+times("text, ", 180_000)+`"`)}, ""},
		{"largest routings", one, []string{many(4)}, ""},
		{"largest routings as URLs", one + " -o urls", []string{many(4)}, ""},
		{"largest routings, the last one bad", one + " -o routing", []string{many(2) + "\n---\n" + many(1)}, "is taken"},
		{"many endpoints", one, []string{many(20)}, ""},
		{"longest table of URLs", "render -o urls -f 0 -f 1 -n " + times("n", 63) + " --suffix " + times(times("s", 60)+".", 3) + "test", []string{longNames("a"), longNames("b")}, ""},
		{"many files", one + times(" -f 0", 100), []string{attribute(`"` + times("a", 1<<20) + `"`)}, "the limit is 6 MiB of routings"},
		{"the worst file after others", "render -o routing" + times(" -f 0", 13) + " -f 1", []string{annotated, fields(299_000, "ab")}, "the limit is 200000 values"},
		{"largest oidc", withMap, []string{single(`"routingClass":"oidc",` + secured), login}, ""},
		{"largest openshift-oauth", one + " --openshift", []string{single(`"routingClass":"openshift-oauth",` + mostProxies)}, ""},
		{"too many proxies", one + " --openshift", []string{single(`"routingClass":"openshift-oauth",` + secured)}, "a routing may have 128"},
		{"many people on each endpoint", one + " --openshift", []string{single(`"routingClass":"openshift-oauth","access":{"users":` + list(256, `"u§"`) + `},` + largest(""))}, "pass the limit of 250000"},
		{"many annotations on each route", withMap, []string{many(1), configMap(`"cluster.routing.annotations":"` + fields(20_000, "a§: b") + `"`)}, "pass the limit of 250000"},
		{"a long annotation on each route", withMap, []string{many(1), configMap(`"cluster.routing.annotations":"a: ` + times("b", 250_000) + `"`)}, "the limit is 80 MiB of output"},
		{"inject into many pods", injecting, []string{single(`"endpoints":{"c":[{"name":"e","targetPort":1}]}`) + numbered(9999, pod(1), "")}, ""},
		{"inject the most variables", injecting, []string{single(`"endpoints":{"c":`+list(128, `{"name":"e§","targetPort":1}`)+`}`) + pod(12)}, ""},
		{"inject into the most containers", injecting, []string{single(`"endpoints":{}`) + pod(24_000)}, ""},
		{"inject too many variables", injecting, []string{many(1) + pod(20_000)}, "may take 256 KiB in all"},
		{"inject many large files", injecting + times(" -f 0", 100), []string{configMap(`"a":"` + times("<", 3<<20-200) + `"`)}, "the limit is 6 MiB of documents"},
		{"inject many documents", injecting + " -f 0", []string{times(pod(1), 6000)}, "the limit is 10000 documents"},
		{"inject a document with many values", injecting, []string{configMap(`"a":` + list(190_000, "{}"))}, "the limit is 50000 values"},
		{"devfile with many values", devfile, []string{component("c", list(190_000, "{}"))}, "the limit is 50000 values"},
		{"devfile with a long name", devfile, []string{component(times("c", 1<<20), list(49_000, "{}"))}, "may have 63 characters"},
		{"devfile with empty endpoints", devfile, []string{component(long, list(24_000, "{}"))}, tooMany},
		{"devfile with undefined variables", devfile, []string{component("c", `[{"attributes":{"`+long+`":"`+times("{{}}", 700_000)+`"}}]`)}, tooMany},
		{"ConfigMap with many keys", "validate 0", []string{configMap(numbered(40_000, `"key§":""`, ","))}, tooMany},
		{"ConfigMap with duplicate labels", "validate 0", []string{configMap(`"cluster.routing.labels":"` + fields(500_000, "a") + `"`)}, "cluster.routing.labels: "},
		{"ConfigMap with aliases as labels", "validate 0", []string{configMap(`"cluster.routing.labels":"{? &a ` + times("a", 100_000) + times(",*a", 50_000) + `}"`)}, "cluster.routing.labels: "},
		{"ConfigMap with a long list", "validate 0", []string{configMap(`"cluster.routing.allowed_suffixes":"` + times("/,", 500_000) + `"`)}, "is a URL"},
		{"ConfigMap with aliases", "validate 0", []string{configMap(`"cluster.routing.sidecar_resources":"[&a ` + times("a", 500_000) + times(",*a", 1000) + `]"`)}, "is longer than 4 KiB"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			printed, problems, peak := runMeasured(t, test.args, test.files)
			t.Logf("%d MiB at the peak, %d bytes printed", peak, printed)
			if peak >= 256 {
				t.Errorf("the peak is %d MiB", peak)
			}
			if works := test.refusal == ""; works != (printed > 0) || works != (problems == "") || !strings.Contains(problems, test.refusal) {
				t.Errorf("want refusal %q, got %d bytes of output and: %.500s", test.refusal, printed, problems)
			}
			if len(problems) > 256<<10 {
				t.Errorf("the problems take %d bytes", len(problems))
			}
		})
	}
}
