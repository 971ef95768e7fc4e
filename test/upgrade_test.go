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
)

// tree is the folder of a source tree whose programs hack/upgrade-build.sh has built.
type tree string

const today tree = ".."

// release is a released commit, from which users may upgrade to today's code.
type release struct {
	tree
	// isFirst marks the first release, which has no shares, tokens, tunnels, injector or commands for workspace users.
	isFirst bool
}

// forEachRelease runs a parallel subtest for each line of releases.txt, which lists the releases from the oldest on.
func forEachRelease(t *testing.T, test func(*testing.T, release)) {
	for i, name := range listed(t, `^(\w{7})`, today.read(t, "test/testdata/upgrade/releases.txt")) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, release{tree: tree("../bin/releases/" + name), isFirst: i == 0})
		})
	}
}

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
