package kube

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func TestDecodeList(t *testing.T) {
	const good, bad = `{"metadata":{"name":"good"}}`, `{"status":{"stoppedAt":"noon"},"metadata":{"name":"bad"}}`
	for text, want := range map[string]string{
		`{"items":[` + bad + `,` + good + `],"kind":"List","metadata":{"resourceVersion":"7"}}`: "bad! good at 7",
		`{"metadata":{"resourceVersion":"7"},"items":null}`:                                     "at 7",
		// Taken for the whole list, these would empty the cache.
		`{"metadata":{"resourceVersion":"7"},"items":[` + good: "good error",
		`{"metadata":{"resourceVersion":"7"},"items":[]`:       "error",
		``: "error",
	} {
		var got string
		list, err := decodeList(strings.NewReader(text), kinds.WorkspaceRouting, func(object client.Object, err error) {
			if got += object.GetName(); err != nil {
				got += "!"
			}
			got += " "
		})
		if err != nil {
			got += "error"
		} else {
			got += "at " + list.ResourceVersion
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
