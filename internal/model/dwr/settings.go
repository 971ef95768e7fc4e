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

// ClassOf returns the WorkspaceRouting class for one of the operator's routing classes, and whether that class is one of ours.
func ClassOf(operatorClass string) (string, bool) {
	if operatorClass == Class {
		return "", true
	}
	return strings.CutPrefix(operatorClass, Class+"-")
}

// HasSetting reports whether the DevWorkspace has a setting for any of our classes.
func (w *DevWorkspace) HasSetting(name string) bool {
	for key := range w.Annotations {
		class, isSetting := strings.CutSuffix(key, SettingInfix+name)
		if _, isOurs := ClassOf(class); isSetting && isOurs {
			return true
		}
	}
	return false
}

// RoutingName returns the name that the operator gives to a workspace's DevWorkspaceRouting, and so that of its WorkspaceRouting.
func RoutingName(workspaceID string) string { return "routing-" + workspaceID }
