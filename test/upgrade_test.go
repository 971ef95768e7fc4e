//go:build upgrade

package test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// tree is the folder of a source tree whose programs hack/upgrade-build.sh has built.
type tree string

const (
	release tree = "../bin/upgrade-from"
	today   tree = ".."
)

func (s tree) path(t *testing.T, name string) string {
	t.Helper()
	path := must(filepath.Abs(filepath.Join(string(s), name)))(t)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; run these tests with make test-upgrade", err)
	}
	return path
}

func (s tree) read(t *testing.T, name string) string {
	t.Helper()
	return string(must(os.ReadFile(s.path(t, name)))(t))
}

func (s tree) program(t *testing.T) string { return s.path(t, "bin/workspace-routing") }
func (s tree) sidecar(t *testing.T) string { return s.path(t, "bin/proxy") }

// try runs a command in the tree's folder.
func (s tree) try(t *testing.T, name string, args ...string) (output string, err error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = s.path(t, ".")
	out, err := cmd.CombinedOutput()
	return string(bytes.TrimSpace(out)), err
}

// run is like try, for a command that has to succeed.
func (s tree) run(t *testing.T, name string, args ...string) string {
	t.Helper()
	output, err := s.try(t, name, args...)
	if err != nil {
		t.Fatalf("in %s, %s %q: %v\n%s", s, name, args, err, output)
	}
	return output
}

// listed returns what a pattern's group matches in a text. An empty list would check nothing, so it is an error.
func listed(t *testing.T, pattern, text string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s in:\n%s", pattern, text)
	}
	return found
}

// missingFrom returns the wanted names that a list lacks.
func missingFrom(list, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(list, name) })
}

// releasedCluster has the release's CRD and rights. Installing over them changes the cluster, so tests share none.
func releasedCluster(t *testing.T, traefik bool, options localcluster.Options) func() (site, error) {
	options.Source = release.path(t, ".")
	return shared(traefik, func() localcluster.Options { return options })
}

// beginReleased makes a world with the release's controller ready.
func beginReleased(t *testing.T, where func() (site, error), all ...settings) *world {
	t.Helper()
	w := prepare(t, where, all...)
	w.program = release.program(t)
	w.start()
	return w
}

// installToday applies today's install file over the release's, and replaces the controllers of one cluster's worlds.
// It returns when they have made a pass over every routing and have come to rest.
func installToday(t *testing.T, worlds ...*world) {
	t.Helper()
	check(t, worlds[0].Install(t.Context(), today.path(t, ".")))
	// Every pass writes the message anew and none reads it, so its loss proves a pass and changes nothing.
	const unseen = "not seen since the upgrade"
	for _, w := range worlds {
		w.copyRights()
		w.controller.Stop()
		names := w.routingNames()
		for _, name := range names {
			w.patchStatus(w.routing(name), "{message: "+unseen+"}")
		}
		w.program = today.program(t)
		w.start()
		for _, name := range names {
			w.until(name, "has had a pass", func(r *routing) bool { return r.Status.Message != unseen })
		}
		w.settle()
	}
}

func (w *world) routingNames() []string {
	return listed(w.t, `^workspacerouting\S*/(\S+)$`, w.kubectl("", "get", "wr", "-o", "name"))
}
