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

// signingKeysSecret is the Secret that the login service's pods mount. They do not start until it exists.
const signingKeysSecret = "workspace-routing-signing-keys"

// ensureSigningKey creates the login service's signing key, if a login is configured and the key does not exist. The
// login service cannot do that itself: permission to create Secrets in this namespace would let it obtain the
// controller's ServiceAccount token. After an error, the next Load tries again.
func (s *Settings) ensureSigningKey(ctx context.Context) {
	if s.hasSigningKey || s.Config().OIDC.LoginURL == "" {
		return
	}
	log, key := logr.FromContextOrDiscard(ctx), client.ObjectKey{Namespace: s.key.Namespace, Name: signingKeysSecret}
	_, err := s.client.Metadata(ctx, kinds.Secret, key)
	if apierrors.IsNotFound(err) {
		if err = s.createSigningKey(ctx, key); err == nil {
			log.Info("Made a signing key for the login service", "secret", key)
		}
	}
	s.hasSigningKey = client.IgnoreAlreadyExists(err) == nil
	if !s.hasSigningKey && ctx.Err() == nil {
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
