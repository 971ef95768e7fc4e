package dwr

import "strings"

// A DevWorkspace's settings are annotations whose key is one of the operator's routing classes, SettingInfix and the setting's name.
const (
	SettingInfix = ".routing.controller.devfile.io/"
	// SettingSleepAfter is the DevWorkspace's idle time, and its consent to being stopped and started.
	SettingSleepAfter = "sleep-after"
)

// Class is the operator's routing class that selects our default class. Followed by "-<class>", it selects that class.
const Class = "workspace-routing"

// HasSetting reports whether the DevWorkspace has a setting for any of our classes.
func (w *DevWorkspace) HasSetting(name string) bool {
	for key := range w.Annotations {
		if class, found := strings.CutSuffix(key, SettingInfix+name); found && (class == Class || strings.HasPrefix(class, Class+"-")) {
			return true
		}
	}
	return false
}

// RoutingName returns the name that the operator gives to a workspace's DevWorkspaceRouting, and so that of its WorkspaceRouting.
func RoutingName(workspaceID string) string { return "routing-" + workspaceID }
