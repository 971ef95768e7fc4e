package access

import (
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/json"

	"github.com/go-jose/go-jose/v4"
)

// The limits on the bodies at SyncPath. A policy fills at most a Secret's 1 MiB, and is encoded in base64 twice.
const (
	MaxSyncBytes           = 2 << 10
	MaxSyncWithPolicyBytes = 2 << 20
)

// NonceHeader repeats a SyncRequest's Nonce outside the encrypted body. The sidecar reads a large body only if it is correct.
const NonceHeader = "X-Workspace-Nonce"

// SyncRequest is the controller's call to a sidecar. Without a Policy, it only asks which policy is in force.
type SyncRequest struct {
	// ID is random. The response repeats it, so that a recorded response cannot confirm a later call.
	ID string `json:"id"`
	// Nonce comes from the sidecar's last response. The sidecar takes one policy for each nonce, so a replayed call changes nothing.
	Nonce string `json:"nonce,omitempty"`
	// Policy is the content of PolicyFile.
	Policy []byte `json:"policy,omitempty"`
}

// SyncResponse is a sidecar's answer. The workspace's owner controls the sidecar, so it says nothing about other workspaces.
type SyncResponse struct {
	ID    string `json:"id"`
	Nonce string `json:"nonce"`
	// PolicyDigest and PolicyVersion are those of the policy in force.
	PolicyDigest  string `json:"policyDigest"`
	PolicyVersion int64  `json:"policyVersion,omitempty"`
	// Usage is nil from a sidecar that does not track use.
	Usage *Usage `json:"usage,omitempty"`
}

// syncMessage is a request or a response. Each has a key of its own, so that neither can pass for the other or for a session.
type syncMessage interface {
	SyncRequest | SyncResponse
	keyLabel() string
}

func (SyncRequest) keyLabel() string  { return "workspace-routing sync request" }
func (SyncResponse) keyLabel() string { return "workspace-routing sync response" }

func syncKey[M syncMessage](routingKey []byte, message M) ([]byte, error) {
	return hkdf.Key(sha256.New, routingKey, nil, message.keyLabel(), 32)
}

// Seal encrypts and authenticates a message as a JWE, under a key derived from the content of SessionKeyFile.
func Seal[M syncMessage](routingKey []byte, message M) (string, error) {
	key, err := syncKey(routingKey, message)
	if err != nil {
		return "", err
	}
	encrypter, err := jose.NewEncrypter(jose.A256GCM, jose.Recipient{Algorithm: jose.DIRECT, Key: key}, nil)
	if err != nil {
		return "", err
	}
	text, _ := json.Marshal(message) // Strings and bytes always encode.
	sealed, err := encrypter.Encrypt(text)
	if err != nil {
		return "", err
	}
	return sealed.CompactSerialize()
}

// Unseal reads the output of Seal.
func Unseal[M syncMessage](routingKey []byte, sealed string) (message M, _ error) {
	key, err := syncKey(routingKey, message)
	if err != nil {
		return message, err
	}
	parsed, err := jose.ParseEncryptedCompact(sealed, []jose.KeyAlgorithm{jose.DIRECT}, []jose.ContentEncryption{jose.A256GCM})
	if err != nil {
		return message, err
	}
	text, err := parsed.Decrypt(key)
	if err != nil {
		return message, err
	}
	err = json.Unmarshal(text, &message)
	return message, err
}
