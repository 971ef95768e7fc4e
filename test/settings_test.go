package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
	"github.com/workspace-routing/workspace-routing/pkg/solver/basic"
)

const zoneKey, zoneAnnotation = "class.zoned-2.zone", "example.com/zone"

// zoned is class basic, with a setting that shows on its Service.
type zoned struct{}

func (zoned) Class() config.Class { return config.Class{Name: "zoned-2"} }

func (zoned) Settings() []config.Setting {
	return []config.Setting{{Name: "zone", Default: "north", Check: func(value string) error {
		if strings.Contains(value, " ") {
			return fmt.Errorf("%q is not one word", value)
		}
		return nil
	}}}
}

func (zoned) Solve(in *solver.Input) (*solver.Plan, error) {
	plan, err := basic.New().Solve(in)
	if err == nil && plan.WorkspaceService() != nil {
		plan.WorkspaceService().Annotations = map[string]string{zoneAnnotation: in.Settings["zone"]}
	}
	return plan, err
}

func TestAClassGetsItsSettings(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{zoneKey: "south"})
	zoneOf := func(name string) string { return w.service(name).Annotations[zoneAnnotation] }
	w.apply("shop", "routingClass: zoned-2", endpoints(web))
	w.await("shop", ready)
	equal(t, "the zone at the start", zoneOf("shop"), "south")

	w.configure(settings{zoneKey: "far east"})
	w.awaitWarnings(localcluster.Name, "InvalidConfig")
	w.apply("new", "routingClass: zoned-2", endpoints(web))
	w.await("new", ready)
	equal(t, "the zone after a bad edit", zoneOf("new"), "south")

	w.configure(settings{zoneKey: ""})
	eventually(t, "the default has arrived", func() bool { return zoneOf("shop") == "north" })
}

func TestABadClassSettingEndsTheStart(t *testing.T) {
	t.Parallel()
	w := prepare(t, kubernetes, settings{zoneKey: "far east", "class.zoned-2.zome": "south", "class.walled.height": "2"})
	w.launch()
	equal(t, "exit code", w.exit(), 1)
	contains(t, w.controller.Log(), zoneKey+`: "far east" is not one word`,
		"class.zoned-2.zome: unknown setting; did you mean "+zoneKey, `class.walled.height: "walled" is not a routing class`)
}
