package kube

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// Custom resources come as JSON, and the generic client parses each answer several times over.
// In a rush that was a quarter of the controller's CPU time.

// UpdateStatus writes a custom resource's status if its resourceVersion is current, and does not decode the answer.
func (c *Client) UpdateStatus(ctx context.Context, object client.Object) error {
	k := kinds.Of(object)
	object.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	request := c.raw.Put().AbsPath("/apis", k.Group, k.Version).Namespace(object.GetNamespace()).Resource(k.Resource).Name(object.GetName()).SubResource("status")
	return c.counted(object, request.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error())
}

func (c *Client) watch(ctx context.Context, k *kinds.Kind, options *client.ListOptions) (watch.Interface, error) {
	if scheme.Scheme.Recognizes(k.GroupVersionKind) {
		// A built-in kind, which comes as protobuf.
		return c.watcher.Watch(ctx, k.NewList(), options)
	}
	query := options.AsListOptions()
	query.Watch = true
	stream, err := c.rawWatcher.Get().AbsPath("/apis", k.Group, k.Version).NamespaceIfScoped(options.Namespace, options.Namespace != "").Resource(k.Resource).
		SpecificallyVersionedParams(query, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
	if err != nil {
		return nil, err
	}
	events := &eventDecoder{k, stream, kjson.NewDecoderCaseSensitivePreserveInts(stream)}
	return watch.NewStreamWatcherWithLogger(logr.FromContextOrDiscard(ctx), events, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

type eventDecoder struct {
	kind    *kinds.Kind
	stream  io.Closer
	decoder kjson.Decoder
}

func (d *eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	event := struct {
		Type   watch.EventType `json:"type"`
		Object runtime.Object  `json:"object"`
	}{Object: d.kind.New()}
	err := d.decoder.Decode(&event)
	if event.Type == watch.Error {
		// Whatever its cause, the cure is to list again.
		return watch.Error, &apierrors.NewResourceExpired("the watch has failed").ErrStatus, nil
	}
	return event.Type, event.Object, err
}

func (d *eventDecoder) Close() { _ = d.stream.Close() }
