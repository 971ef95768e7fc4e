// Package eks has the part of EKS Auto Mode's API that the controller reads.
package eks

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API of IngressClassParams.
var GroupVersion = schema.GroupVersion{Group: "eks.amazonaws.com", Version: "v1"}

// IngressClassParams configures the load balancers of an IngressClass.
type IngressClassParams struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		// All Ingresses of the class share one load balancer if Group has a name.
		Group struct {
			Name string `json:"name"`
		} `json:"group"`
	} `json:"spec"`
}

// DeepCopyObject implements runtime.Object.
func (p *IngressClassParams) DeepCopyObject() runtime.Object {
	return &IngressClassParams{p.TypeMeta, *p.DeepCopy(), p.Spec}
}
