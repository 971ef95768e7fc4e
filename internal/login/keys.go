package login

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"k8s.io/client-go/util/keyutil"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// codec has the login service's origin and current keys, with which it signs, encrypts and verifies cookies and tokens.
type codec struct {
	origin string
	keys   keyring
}

// keyring holds the signing keys, sorted by file name. The first key signs and all keys are
// published, so a new key can reach every replica before any replica signs with it.
type keyring []jose.JSONWebKey

// readKeys returns the valid keys in a directory. It also returns an error if any file is invalid, or if there is no key.
func readKeys(directory string) (keyring, error) {
	files, err := os.ReadDir(directory)
	if err != nil {
		return nil, fmt.Errorf("read the signing keys: %w", err)
	}
	var keys keyring
	var errs []error
	for _, file := range files {
		// Skip the kubelet's own entries in a Secret volume, such as ..data.
		if strings.HasPrefix(file.Name(), ".") {
			continue
		}
		if key, err := readKey(filepath.Join(directory, file.Name())); err != nil {
			errs = append(errs, fmt.Errorf("signing key %s: %w", file.Name(), err))
		} else {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		errs = append(errs, fmt.Errorf("%s holds no signing key; make one with: openssl ecparam -name prime256v1 -genkey -noout", directory))
	}
	return keys, errors.Join(errs...)
}

func readKey(path string) (jose.JSONWebKey, error) {
	parsed, err := keyutil.PrivateKeyFromFile(path)
	if err != nil {
		return jose.JSONWebKey{}, err
	}
	private, ok := parsed.(*ecdsa.PrivateKey)
	if !ok || private.Curve != elliptic.P256() {
		return jose.JSONWebKey{}, errors.New("not an ECDSA key on curve P-256")
	}
	key := jose.JSONWebKey{Key: private, Algorithm: string(access.GrantAlgorithm), Use: "sig"}
	thumbprint, err := key.Thumbprint(crypto.SHA256)
	key.KeyID = base64.RawURLEncoding.EncodeToString(thumbprint)
	return key, err
}

func (k keyring) signer() jose.SigningKey {
	return jose.SigningKey{Algorithm: access.GrantAlgorithm, Key: k[0]}
}

func (k keyring) public() (set jose.JSONWebKeySet) {
	for i := range k {
		set.Keys = append(set.Keys, k[i].Public())
	}
	return set
}

// deriveSecret derives a symmetric key for one purpose from a signing key, so that all replicas get the same one.
func deriveSecret(key jose.JSONWebKey, purpose string) ([]byte, error) {
	private, err := key.Key.(*ecdsa.PrivateKey).Bytes()
	if err != nil {
		return nil, err
	}
	return hkdf.Key(sha256.New, private, nil, purpose, 32)
}
