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

// This file decodes lists and watches itself. The generic client reads a whole list before it decodes any of it, fails
// the whole list for one bad object, and parses each event of a custom resource several times.

func apiPath(k *kinds.Kind) string {
	if k.Group == "" {
		return "/api/" + k.Version
	}
	return "/apis/" + k.Group + "/" + k.Version
}

func (s Source) withSelectors(options metav1.ListOptions) *metav1.ListOptions {
	options.LabelSelector = s.Label
	if s.Name != "" {
		options.FieldSelector = "metadata.name=" + s.Name
	}
	return &options
}

func (c *Client) stream(ctx context.Context, source Source, options metav1.ListOptions) (io.ReadCloser, error) {
	return c.rawWatcher.Get().AbsPath(apiPath(source.Kind)).
		NamespaceIfScoped(source.Namespace, source.Namespace != "").Resource(source.Kind.Resource).
		SpecificallyVersionedParams(source.withSelectors(options), metav1.ParameterCodec, metav1.SchemeGroupVersion).
		SetHeader("Accept", runtime.ContentTypeJSON).Stream(ctx)
}

// list requests one page and calls each for every object in it. Only one object is in memory at a time.
func (c *Client) list(ctx context.Context, source Source, options metav1.ListOptions, each func(client.Object, error)) (metav1.ListMeta, error) {
	body, err := c.stream(ctx, source, options)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer body.Close()
	return decodeList(body, source.Kind, each)
}

func decodeList(body io.Reader, k *kinds.Kind, each func(client.Object, error)) (list metav1.ListMeta, err error) {
	decoder := json.NewDecoder(body)
	var raw json.RawMessage
	err = decodeEach(decoder, func() error {
		switch field, err := decoder.Token(); {
		case err != nil:
			return err
		case field == "metadata":
			return decoder.Decode(&list)
		case field != "items":
			return decoder.Decode(&raw)
		}
		return decodeEach(decoder, func() error {
			err := decoder.Decode(&raw)
			if err == nil {
				each(decodeObject(raw, k))
			}
			return err
		})
	})
	return list, err
}

// decodeEach calls next for each member of the JSON object or array that the decoder is at. Truncated input is an error.
func decodeEach(decoder *json.Decoder, next func() error) error {
	if opening, err := decoder.Token(); err != nil || opening == nil {
		return err
	}
	for decoder.More() {
		if err := next(); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

// decodeObject fills in the metadata even if the rest does not decode, because the API server always validates the metadata.
func decodeObject(data []byte, k *kinds.Kind) (client.Object, error) {
	object := k.New()
	err := kjson.UnmarshalCaseSensitivePreserveInts(data, object)
	if err != nil {
		_ = kjson.UnmarshalCaseSensitivePreserveInts(data, &struct {
			Metadata metav1.Object `json:"metadata"`
		}{object.(metav1.ObjectMetaAccessor).GetObjectMeta()})
	}
	return object, err
}

func (c *Client) watch(ctx context.Context, source Source, options metav1.ListOptions) (watch.Interface, error) {
	if scheme.Scheme.Recognizes(source.Kind.GroupVersionKind) {
		// A built-in kind arrives as protobuf and always decodes, so the generic client will do.
		return c.watcher.Watch(ctx, source.Kind.NewList(), &client.ListOptions{Namespace: source.Namespace, Raw: source.withSelectors(options)})
	}
	options.Watch = true
	body, err := c.stream(ctx, source, options)
	if err != nil {
		return nil, err
	}
	events := &eventDecoder{source.Kind, body, json.NewDecoder(body)}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcherWithLogger(logr.FromContextOrDiscard(ctx), events, reporter), nil
}

// undecodable passes a partly decoded object and its decoding error through the reflector.
type undecodable struct {
	client.Object
	err error
}

type eventDecoder struct {
	kind    *kinds.Kind
	stream  io.Closer
	decoder *json.Decoder
}

func (d *eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object json.RawMessage `json:"object"`
	}
	if err := d.decoder.Decode(&event); err != nil {
		return "", nil, err
	}
	if event.Type == watch.Error {
		// A relist recovers from any error, and the reflector always relists after this one.
		return watch.Error, &apierrors.NewResourceExpired("the watch has failed").ErrStatus, nil
	}
	object, err := decodeObject(event.Object, d.kind)
	if err != nil {
		object = &undecodable{object, err}
	}
	return event.Type, object, nil
}

func (d *eventDecoder) Close() { _ = d.stream.Close() }
