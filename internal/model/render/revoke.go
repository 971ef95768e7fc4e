package render

import (
	"bytes"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// mayAdmitTooMany reports whether an access-control object cannot be updated, and may still admit someone whom the spec excludes.
func (r *Rendering) mayAdmitTooMany(c child.Child, planned solver.Object) bool {
	if stuck := c.Contention != "" || (c.Fault != nil && c.Fault.Persistent); !stuck {
		return false
	}
	switch planned := planned.(type) {
	case *corev1.Secret:
		// If the Secret is missing, a running pod keeps using its old copy.
		live, known := c.Object.(*corev1.Secret)
		return !known || r.secretRevokes(live, planned)
	case *rbacv1.RoleBinding:
		live, known := c.Object.(*rbacv1.RoleBinding)
		return !known || !sets.New(planned.Subjects...).HasAll(live.Subjects...)
	}
	return false
}

// secretRevokes reports whether the planned Secret takes access away. Any change outside the policy is assumed to.
func (r *Rendering) secretRevokes(live, planned *corev1.Secret) bool {
	for key, was := range live.Data {
		next, kept := planned.Data[key]
		if kept && (next == nil || bytes.Equal(was, next)) {
			continue
		}
		var stored access.Policy
		isPolicy := key == access.PolicyFile && planned == r.PolicySecret() && r.policy != nil
		if !isPolicy || json.Unmarshal(was, &stored) != nil || !r.policy.Covers(&stored, time.Now()) {
			return true
		}
	}
	return false
}
