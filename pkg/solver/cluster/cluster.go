// Package cluster has the routing classes that expose endpoints only inside the cluster.
package cluster

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
	"github.com/workspace-routing/workspace-routing/pkg/solver/pod"
)

// New returns the solver of class cluster: Services and in-cluster URLs only.
func New() solver.Solver { return cluster{} }

// NewTLS returns the solver of class cluster-tls, which also mounts OpenShift's serving certificate.
func NewTLS() solver.Solver { return cluster{tls: true} }

type cluster struct{ tls bool }

func (c cluster) Class() config.Class {
	if c.tls {
		return config.Class{Name: "cluster-tls", OpenShiftOnly: true}
	}
	return config.Class{Name: "cluster"}
}

func (c cluster) Solve(in *solver.Input) (*solver.Plan, error) {
	plan := &solver.Plan{}
	for _, e := range in.Endpoints {
		exposure := plan.Serve(in, e, solver.DirectPort(e.Endpoint))
		if e.IsHTTP() {
			exposure.Publish = solver.PublishInCluster
			exposure.Backend.TLS = c.tls && (e.IsSecure() || e.Protocol == v1alpha1.ProtocolHTTPS || e.Protocol == v1alpha1.ProtocolWSS)
		}
	}
	// OpenShift issues the certificate for a Service. Without one, the pod would wait for the certificate's Secret for ever.
	if c.tls && plan.WorkspaceService() != nil {
		volume, mount := pod.RequestServingCert(in, plan)
		plan.PodAdditions = &v1alpha1.PodAdditions{Volumes: []corev1.Volume{volume}, VolumeMounts: []corev1.VolumeMount{mount}}
	}
	return plan, nil
}
