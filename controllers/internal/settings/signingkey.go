package settings

import (
	"context"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// signingKeys is the Secret that the login service's pods mount, and wait for.
const signingKeys = "workspace-routing-signing-keys"

// ensureSigningKey makes the login service's key if the config has a login and there is none. The service cannot do
// that itself, since the right to make a Secret here would give it our own token. After an error the next load tries again.
func (s *Settings) ensureSigningKey(ctx context.Context) {
	if s.hasSigningKey || s.Config().OIDC.LoginURL == "" {
		return
	}
	log, key := logr.FromContextOrDiscard(ctx), client.ObjectKey{Namespace: s.key.Namespace, Name: signingKeys}
	_, err := s.client.Metadata(ctx, kinds.Secret, key)
	if apierrors.IsNotFound(err) {
		if err = s.createSigningKey(ctx, key); err == nil {
			log.Info("Made a signing key for the login service", "secret", key)
		}
	}
	if s.hasSigningKey = client.IgnoreAlreadyExists(err) == nil; !s.hasSigningKey && ctx.Err() == nil {
		log.Error(err, "Cannot make a signing key for the login service", "secret", key)
	}
}

func (s *Settings) createSigningKey(ctx context.Context, key client.ObjectKey) error {
	pem, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	return s.client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Data: map[string][]byte{"1.pem": pem}})
}
