package kube

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ListTimeout ends a ForEach that hangs. The client's own time-out does not apply to lists.
const ListTimeout = 2 * time.Minute

// ForEach lists objects once, in pages, for a command that needs no cache. An object that does not decode affects no other:
// visit gets its error, with its metadata and whatever else could be decoded.
func ForEach[O client.Object](ctx context.Context, c *Client, source Source, visit func(O, error)) error {
	ctx, cancel := context.WithTimeout(ctx, ListTimeout)
	defer cancel()
	options := metav1.ListOptions{Limit: pageSize}
	for {
		page, err := c.list(ctx, source, options, func(object client.Object, err error) { visit(object.(O), err) })
		if err != nil || page.Continue == "" {
			return err
		}
		options.Continue = page.Continue
	}
}
