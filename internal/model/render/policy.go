package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// PolicySecret returns the Secret that holds the sidecar's policy, or nil if the plan has no policy.
func (r *Rendering) PolicySecret() *corev1.Secret {
	for _, object := range r.Objects {
		if secret := AsPolicySecret(object); secret != nil {
			return secret
		}
	}
	return nil
}

// MaySleep reports whether the policy has an idle time.
func (r *Rendering) MaySleep() bool { return r.policy != nil && r.policy.Sleep != nil }

// policyVolume returns the source of the pod's volume for PolicySecret, or nil.
func (r *Rendering) policyVolume() *corev1.SecretVolumeSource {
	if secret := r.PolicySecret(); secret != nil && r.PodAdditions != nil {
		for _, volume := range r.PodAdditions.Volumes {
			if volume.Secret != nil && volume.Secret.SecretName == secret.Name {
				return volume.Secret
			}
		}
	}
	return nil
}

// AsPolicySecret returns an object if it is a Secret with a sidecar's policy, and otherwise nil.
func AsPolicySecret(object solver.Object) *corev1.Secret {
	if secret, is := object.(*corev1.Secret); is && secret.Data[access.PolicyFile] != nil {
		return secret
	}
	return nil
}

// versionField matches the start of a policy that has a version. The version is handled as text, because a policy can be large, and
// a custom class may have added fields that decoding would drop.
var versionField = regexp.MustCompile(`^\{"version":([0-9]{1,18}),`)

// splitVersion returns a policy's version, and the policy without it.
func splitVersion(policy []byte) (version int64, rest []byte) {
	match := versionField.FindSubmatch(policy)
	if match == nil {
		return 0, policy
	}
	version, _ = strconv.ParseInt(string(match[1]), 10, 64) // At most 18 digits always parse.
	return version, append([]byte("{"), policy[len(match[0]):]...)
}

// SetPolicyVersion gives the policy in a Secret that is about to be written its version. live is the stored Secret, or nil.
// An unchanged policy keeps its version, even if it has none. A changed one gets a higher version, whatever the clock says.
// The clock only makes versions grow past those that were lost in a restore from a backup.
func SetPolicyVersion(next, live solver.Object, now time.Time) {
	secret := AsPolicySecret(next)
	if secret == nil {
		return
	}
	var stored []byte
	if was := AsPolicySecret(live); was != nil {
		stored = was.Data[access.PolicyFile]
	}
	version, before := splitVersion(stored)
	if _, after := splitVersion(secret.Data[access.PolicyFile]); stored != nil && bytes.Equal(before, after) {
		secret.Data[access.PolicyFile] = stored
	} else if bytes.HasPrefix(after, []byte(`{"`)) {
		secret.Data[access.PolicyFile] = fmt.Appendf(nil, `{"version":%d,%s`, max(version+1, now.UnixMilli()), after[1:])
	}
}

// HasSamePolicy reports whether two Secrets have the same policy, apart from its version.
func HasSamePolicy(a, b *corev1.Secret) bool {
	_, first := splitVersion(a.Data[access.PolicyFile])
	_, second := splitVersion(b.Data[access.PolicyFile])
	return bytes.Equal(first, second)
}

// ClosedPolicy returns a policy that admits nobody. Its version is higher than the given one.
func ClosedPolicy(after int64) []byte {
	text, _ := json.Marshal(access.Policy{Version: after + 1, Closed: true}) // Strings and numbers always encode.
	return text
}

// PolicyVersion returns the version of the policy in a Secret.
func PolicyVersion(secret *corev1.Secret) int64 {
	version, _ := splitVersion(secret.Data[access.PolicyFile])
	return version
}

// WantClosed is the decision about the policy of a routing that is being deleted.
func WantClosed(secret *corev1.Secret) Want {
	return Want{ID: child.IDOf(secret), Action: UpdateOnly, Change: func(live solver.Object) solver.Object {
		closed := live.DeepCopyObject().(solver.Object)
		if secret := AsPolicySecret(closed); secret != nil {
			secret.Data[access.PolicyFile] = ClosedPolicy(0)
		}
		return closed
	}}
}
