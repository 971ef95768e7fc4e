package sidecar

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const minKeyLength = 32

// secretData is the content of the routing's Secret.
type secretData struct{ policyJSON, key []byte }

func readSecretData(directory string) (secretData, error) {
	policyJSON, policyErr := os.ReadFile(filepath.Join(directory, access.PolicyFile))
	key, keyErr := os.ReadFile(filepath.Join(directory, access.SessionKeyFile))
	return secretData{policyJSON, key}, errors.Join(policyErr, keyErr)
}

func (d secretData) equal(other secretData) bool {
	return bytes.Equal(d.policyJSON, other.policyJSON) && bytes.Equal(d.key, other.key)
}

// secret is one version of the routing's Secret, from the mounted files or from the controller's call.
type secret struct {
	secretData
	stored       access.Policy
	policyDigest string
	readAt       time.Time
	verified     verifiedCache[session]
	client       loginClient
}

func parseSecret(data secretData) (*secret, error) {
	if len(data.key) < minKeyLength {
		return nil, fmt.Errorf("%s is shorter than %d bytes", access.SessionKeyFile, minKeyLength)
	}
	s := &secret{secretData: data, policyDigest: access.Digest(string(data.policyJSON)), readAt: time.Now()}
	if err := json.Unmarshal(data.policyJSON, &s.stored); err != nil {
		return nil, fmt.Errorf("%s: %w", access.PolicyFile, err)
	}
	client, err := web.NewServerClient([]byte(s.stored.CABundle))
	s.client = loginClient{http: client, keysURL: s.stored.KeysURL}
	return s, err
}
