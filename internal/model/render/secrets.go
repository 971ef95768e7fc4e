package render

import (
	"crypto/rand"
	"encoding/base64"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// FillSecrets gives a Secret's nil values 32 random characters, in place. It is kept apart from
// Render, so that no solver sees them and rendering stays repeatable.
func FillSecrets(object solver.Object) {
	secret, ok := object.(*corev1.Secret)
	if !ok {
		return
	}
	for key, value := range secret.Data {
		if value == nil {
			var random [24]byte
			rand.Read(random[:])
			secret.Data[key] = base64.RawURLEncoding.AppendEncode(nil, random[:])
		}
	}
}
