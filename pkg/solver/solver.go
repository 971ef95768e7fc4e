// Package solver is the contract between the controller and a routing class.
//
// A solver says what to expose. The controller chooses the hosts, makes the Routes, Ingresses or
// HTTPRoutes, and sets the namespace, workspace label and owner of every object.
package solver

import (
	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Solver implements one routing class.
type Solver interface {
	// Class describes the class. The answer never changes.
	Class() config.Class

	// Solve plans one routing. It runs often and concurrently, must give the same plan for the same
	// input, and must not change the input. An error or a panic makes the routing Failed and leaves
	// what it already has in place.
	Solve(in *Input) (*Plan, error)
}

// Configurable is a Solver with keys of its own in the ConfigMap.
type Configurable interface {
	Solver

	// Settings declares the keys. The answer never changes.
	Settings() []config.Setting
}

// Input is a routing that has passed validation, with its config.
type Input struct {
	Config  *config.Config
	Routing *v1alpha1.WorkspaceRouting
	// WorkspaceID is spec.workspaceId or its default.
	WorkspaceID string
	// Endpoints have unique names, are sorted by name, and leave out exposure none.
	Endpoints []*Endpoint
	// Settings has the checked value or the default of each setting of a Configurable solver, by name.
	Settings map[string]string
	// Running is the additions that the workspace's running pod has. It is nil for a new workspace and at each start. A plan with
	// different additions restarts the pod.
	Running *v1alpha1.PodAdditions
}

// Endpoint is an endpoint of the spec, with what the controller knows about it.
type Endpoint struct {
	*v1alpha1.Endpoint
	// Protected means that the endpoint needs a login. It is set only in classes that have one.
	Protected bool
	// Tunnelled marks a protected tcp endpoint that is to get a route. It is set only in classes with Tunnels.
	Tunnelled bool
	// Origins are the scheme, host and port of each route that leads to the endpoint or is about to.
	Origins []string
}

// ObjectName returns a name that is valid for any kind and differs for each workspace and purpose.
func (in *Input) ObjectName(purpose string) string {
	return naming.Object(in.WorkspaceID+"-"+purpose, in.WorkspaceID)
}
