//go:build upgrade

package test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/controllers"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

const module = "github.com/workspace-routing/workspace-routing"

// This field's type is internal. apidiff does not look inside it, so the compiler checks how programs fill it.
var _ = controllers.Options{Solvers: []solver.Solver{}}

func TestUpgradeBreaksNoGoAPI(t *testing.T) {
	t.Parallel()
	apidiff := today.path(t, "bin/apidiff")
	exports := func(t *testing.T, s tree) string {
		file := filepath.Join(t.TempDir(), "exports")
		s.run(t, apidiff, "-m", "-w", file, module)
		return file
	}
	todays := exports(t, today)
	forEachRelease(t, func(t *testing.T, r release) {
		programs := strings.Fields(r.run(t, "go", "list", "-find", "-f", `{{if eq .Name "main"}}{{.ImportPath}}{{end}}`, "./..."))

		// apidiff exits with 0 whatever it finds.
		var breaks []string
		for line := range strings.Lines(today.run(t, apidiff, "-m", "-incompatible", exports(t, r.tree), todays)) {
			line = strings.TrimSpace(line)
			removesProgram := slices.ContainsFunc(programs, func(path string) bool { return line == "- package "+path+": removed" })
			if strings.HasPrefix(line, "- ") && !removesProgram && !movesInternalType(line) {
				breaks = append(breaks, line)
			}
		}
		equal(t, "incompatible changes", breaks, nil)
	})
}

var internalPackage = regexp.MustCompile(regexp.QuoteMeta(module) + `/internal/[\w/]+\.`)

// movesInternalType reports whether a change is only in the path of a package that nobody else can import.
func movesInternalType(line string) bool {
	_, change, _ := strings.Cut(line, ": changed from ")
	from, to, _ := strings.Cut(change, " to ")
	return from != to && internalPackage.ReplaceAllString(from, "internal.") == internalPackage.ReplaceAllString(to, "internal.")
}

func TestUpgradeKeepsTheReleasedExampleClassWorking(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, r release) {
		// Given files in place of a package, go takes their imports from the module that it runs in.
		files := must(filepath.Glob(filepath.Join(r.path(t, "examples/custom-class"), "*.go")))(t)
		contains(t, today.run(t, "go", append([]string{"test", "-count=1", "-vet=off", "-ldflags=-s -w", "-v"}, files...)...), "--- PASS: TestFenced")
	})
}
