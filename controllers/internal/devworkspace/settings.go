package devworkspace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// settings are what a workspace's annotations say.
type settings struct {
	// values has the settings that count, by name.
	values map[string]string
	// ignored has the sorted keys of the annotations for our classes that do not count.
	ignored []string
}

// readSettings takes each setting from the annotation for the workspace's class or, if there is no such key, from the one for the
// first of the earlier classes that has it.
func readSettings(annotations map[string]string, class string, earlier []string) settings {
	classes, found := append([]string{class}, earlier...), settings{values: map[string]string{}}
	for key, value := range annotations {
		prefix, name, isSetting := strings.Cut(key, dwr.SettingInfix)
		if _, isOurs := dwr.ClassOf(prefix); !isSetting || !isOurs {
			continue
		}
		hasSetting := func(class string) bool {
			_, has := annotations[class+dwr.SettingInfix+name]
			return has
		}
		if at := slices.IndexFunc(classes, hasSetting); at >= 0 && classes[at] == prefix {
			found.values[name] = strings.TrimSpace(value)
		} else {
			found.ignored = append(found.ignored, key)
		}
	}
	slices.Sort(found.ignored)
	return found
}

// apply fills in the fields of a spec that come from settings. User is the default owner, from the namespace, and may be empty.
func (s settings) apply(spec v1alpha1.WorkspaceRoutingSpec, user string) v1alpha1.WorkspaceRoutingSpec {
	spec.RoutingSuffix, spec.ServiceAccountName = s.values["suffix"], s.values["service-account"]
	spec.Access = v1alpha1.Access{
		Owner:  cmp.Or(s.values["owner"], user),
		People: v1alpha1.People{Users: split(s.values["users"]), Groups: split(s.values["groups"])},
	}
	spec.SleepAfter, _ = s.sleepAfter()
	return spec
}

// sleepAfter returns the idle time for the spec. An invalid one counts as never, because the API server would refuse the spec,
// and the operator would then stop the workspace.
func (s settings) sleepAfter() (value, problem string) {
	value, isSet := s.values[dwr.SettingSleepAfter]
	if _, err := sleep.ParseAfter(value); isSet && err != nil {
		return sleep.Never, "the annotation " + dwr.SettingSleepAfter + " counts as never: " + err.Error()
	}
	return value, ""
}

func split(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// note describes the annotations that do not count as they are written, for a status message.
func (s settings) note() string {
	_, note := s.sleepAfter()
	if len(s.ignored) > 0 {
		note = render.JoinNotes(note, status.Truncate("these annotations are for another class and no longer count: "+strings.Join(s.ignored, ", "), maxMessage))
	}
	return note
}
