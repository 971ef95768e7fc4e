package access

import (
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// A probe is a request that the sidecar itself answers, by which doctor tests the router between them.
const (
	// ProbePath takes a ProbeKind as ParamProbe, and optionally a number of seconds without traffic as ParamIdle.
	ProbePath  = "/.workspace-routing/probe"
	ParamProbe = "kind"
	ParamIdle  = "idle"

	// ProbeHeader holds a Token, or a token from SignProbe. It is not TokenHeader, so that an earlier release's sidecar, which
	// would pass ProbePath on to the app, sees an anonymous caller.
	ProbeHeader = TokenHeader + "-For-Probe"

	// MaxProbeBytes limits an upload, and MaxProbeIdle the value of ParamIdle.
	MaxProbeBytes = 16 << 20
	MaxProbeIdle  = 2 * time.Hour
	// ProbeTime is how long a probe may last, besides its idle time.
	ProbeTime = 2 * time.Minute
)

// ProbeKind is a kind of traffic.
type ProbeKind string

const (
	// ProbeWebSocket echoes a few short messages. If the caller's access ends, it closes with the code for a policy violation.
	ProbeWebSocket ProbeKind = "websocket"
	// ProbeUpload responds with the UploadReceipt for the request's body.
	ProbeUpload ProbeKind = "upload"
	// ProbeStream sends StreamOpen at once. It sends StreamDone after the idle time, or StreamRevoked if the caller's access ends.
	ProbeStream ProbeKind = "stream"
)

// The server-sent events of ProbeStream. All have the same length.
const (
	StreamOpen    = "data: open\n\n"
	StreamDone    = "data: done\n\n"
	StreamRevoked = "data: gone\n\n"
)

// UploadReceipt describes the body that has reached the sidecar. SHA256 is in hexadecimal.
type UploadReceipt struct {
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

const (
	probeTokenType = "workspace-probe+jwt"
	// probeTokenSlack lets a token outlast its probe's idle time, even if the signer's clock differs from the sidecar's.
	probeTokenSlack = 10 * time.Minute
)

var errProbeTokenLifetime = errors.New("the token lasts too long")

// probeKey is used for nothing else, so that a probe's token cannot pass for a session or a call from the controller.
func probeKey(routingKey []byte) ([]byte, error) {
	return hkdf.Key(sha256.New, routingKey, nil, "workspace-routing probe", 32)
}

// SignProbe makes a token for ProbePath at one origin, from the content of SessionKeyFile.
func SignProbe(routingKey []byte, origin string, idle time.Duration) (string, error) {
	key, err := probeKey(routingKey)
	if err != nil {
		return "", err
	}
	return Sign(jose.SigningKey{Algorithm: jose.HS256, Key: key}, probeTokenType, origin, time.Now().Add(idle+probeTokenSlack), struct{}{})
}

// VerifyProbe checks a token from SignProbe, and returns its expiry.
func VerifyProbe(routingKey []byte, origin, token string) (time.Time, error) {
	key, err := probeKey(routingKey)
	if err != nil {
		return time.Time{}, err
	}
	_, expiry, err := Verify[struct{}](token, key, probeTokenType, origin)
	if err == nil && time.Until(expiry) > MaxProbeIdle+2*probeTokenSlack {
		err = errProbeTokenLifetime
	}
	return expiry, err
}
