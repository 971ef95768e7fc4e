package render

import (
	"crypto/rand"
	"encoding/base64"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// FillSecrets replaces each nil value of a Secret with 32 random characters. It is separate from Render, so that no solver sees
// the values and rendering stays deterministic.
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
