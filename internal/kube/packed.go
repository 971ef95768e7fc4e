package kube

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/klauspost/compress/s2"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// MaxPacked is the size of a routing with about 80 endpoints. A larger object is read from the API server when it is needed.
const MaxPacked = 32 << 10

// dictionary has the text that most routings contain. It makes a packed routing 40% to 65% smaller than plain S2 does.
// Packed objects are never persisted, so outdated text here only costs memory.
var dictionary = s2.MakeDict([]byte(`{"kind":"WorkspaceRouting","apiVersion":"workspacerouting.io/v1alpha1","metadata":{"name":"","namespace":"","uid":"",`+
	`"resourceVersion":"","generation":1,"creationTimestamp":""},"spec":{"routingClass":"oidc","podSelector":{"app":""},"stopped":true,"access":{"owner":""},`+
	`"endpoints":{"":[{"name":"","targetPort":1,"exposure":"public","protocol":"http","secure":true,"attributes":{"type":"main"}}]}},`+
	`"status":{"phase":"Stopped","observedGeneration":1,"mainUrl":"https://","stoppedAt":"",`+
	`"conditions":[{"type":"Ready","status":"True","observedGeneration":1,"lastTransitionTime":"","reason":"Ready","message":""},`+
	`{"type":"PolicyApplied","status":"True","observedGeneration":1,"lastTransitionTime":"","reason":"Confirmed","message":""}],`+
	`"exposedEndpoints":{"":[{"name":"","phase":"Ready","url":"https://","internalUrl":"http://.svc:","service":{"name":"","port":1},`+
	`"routes":[{"kind":"Ingress","name":"","origin":"https://","state":"Published"}]}]},`+
	`"podAdditions":{"containers":[{"name":"workspace-routing-proxy","image":"","command":["/proxy"],"args":["--listen=:14180"],`+
	`"ports":[{"name":"login-proxy","containerPort":14180,"protocol":"TCP"}],"resources":{"limits":{"memory":""},"requests":{"cpu":"","memory":""}},`+
	`"volumeMounts":[{"name":"workspace-routing-login","readOnly":true,"mountPath":"/var/run/workspace-routing"}],`+
	`"terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"FallbackToLogsOnError","imagePullPolicy":"IfNotPresent",`+
	`"securityContext":{"capabilities":{"drop":["ALL"]},"runAsNonRoot":true,"readOnlyRootFilesystem":true,"allowPrivilegeEscalation":false,`+
	`"seccompProfile":{"type":"RuntimeDefault"}}}],"volumes":[{"name":"workspace-routing-login","secret":{"secretName":"","defaultMode":420,"optional":true}}]}}}`+
	`policy.json{"version":1,"workspace":"","loginUrl":"https://","keysUrl":"https://","sessionSeconds":43200,"people":{"users":[""]},"origins":["https://"],`+
	`"endpoints":{"":{"port":1,"healthPath":"/healthz","people":{}}}}session-key workspacerouting.io/workspace-id workspacerouting.io/made-for`), nil)

// Packed is an object as compressed bytes, which take a tenth of the memory and have no pointers for the garbage
// collector to scan. It is nil for an object that is too large to keep.
type Packed []byte

// protoMessage is a type that has a protobuf encoding, which is smaller and faster than JSON.
type protoMessage interface {
	Size() int
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// Pack encodes and compresses an object.
func Pack(object client.Object) Packed {
	var data []byte
	var err error
	if m, ok := asProtoMessage(object); !ok {
		data, err = json.Marshal(object)
	} else if m.Size() <= MaxPacked {
		data, err = m.Marshal()
	}
	if err != nil || data == nil || len(data) > MaxPacked {
		return nil
	}
	// The encoder's buffer has the capacity of its input, so the result is copied to a slice that fits.
	return bytes.Clone(dictionary.Encode(nil, data))
}

// Unpack fills an empty object of the type that was packed, and reports whether it could.
func (p Packed) Unpack(object client.Object) bool {
	data, err := dictionary.Decode(nil, p)
	if p == nil || err != nil {
		return false
	}
	if m, ok := asProtoMessage(object); ok {
		return m.Unmarshal(data) == nil
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(data, object) == nil
}

// asProtoMessage accepts only built-in kinds. Another type might inherit the methods from its metadata, and encode only that.
func asProtoMessage(object client.Object) (protoMessage, bool) {
	m, ok := object.(protoMessage)
	return m, ok && scheme.Scheme.Recognizes(kinds.Of(object).GroupVersionKind)
}

// Load fills an empty object from its packed form, or else from the API server.
func (c *Client) Load(ctx context.Context, key client.ObjectKey, packed Packed, object client.Object) error {
	if packed.Unpack(object) {
		return nil
	}
	err := c.Get(ctx, key, object)
	object.SetManagedFields(nil)
	return err
}
