package kube

import (
	"context"
	"encoding/json"

	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// maxPacked is the size of a routing with about 80 endpoints. Larger objects are read when they are needed.
const maxPacked = 32 << 10

// Packed is an object as bytes, which take a third of the memory and give the garbage collector nothing to follow.
// It is nil for an object that is too large to keep.
type Packed []byte

// message is a type that has a protobuf form, which is smaller and faster than JSON.
type message interface {
	Size() int
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

// Pack encodes an object.
func Pack(object client.Object) Packed {
	var data []byte
	var err error
	if m, ok := asMessage(object); !ok {
		data, err = json.Marshal(object)
	} else if m.Size() <= maxPacked {
		data, err = m.Marshal()
	}
	if err != nil || len(data) > maxPacked {
		return nil
	}
	return data
}

// Unpack fills an empty object of the type that was packed, and reports whether it could.
func (p Packed) Unpack(object client.Object) bool {
	if p == nil {
		return false
	}
	if m, ok := asMessage(object); ok {
		return m.Unmarshal(p) == nil
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(p, object) == nil
}

// asMessage is for built-in kinds only: other types inherit these methods from their metadata, and would lose the rest.
func asMessage(object client.Object) (message, bool) {
	m, ok := object.(message)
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
