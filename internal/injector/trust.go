package injector

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/url"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// keepCertificate keeps the Secret, the webhook's caBundle and what we serve in step. The install makes both
// objects, so that we need no right to create a Secret beside the controller's token.
func (i *injector) keepCertificate(ctx context.Context) {
	add := i.work(ctx, "keep the certificate in", i.renew)
	look := func() { add(client.ObjectKey{Namespace: i.Namespace, Name: Name}) }
	kube.NewNotifier(kube.Source{Kind: kinds.Secret, Namespace: i.Namespace, Name: Name}, look).Start(ctx, i.client)
	kube.NewNotifier(kube.Source{Kind: kinds.Webhook, Name: Name}, look).Start(ctx, i.client)
	look()
}

func (i *injector) renew(ctx context.Context, key client.ObjectKey) (time.Duration, error) {
	// The configuration is read first, so that patching in a bundle from an outdated Secret meets a conflict.
	var configuration admissionv1.MutatingWebhookConfiguration
	if err := i.client.Get(ctx, client.ObjectKey{Name: Name}, &configuration); err != nil {
		return 0, err
	}
	if len(configuration.Webhooks) != 1 {
		return 0, fmt.Errorf("MutatingWebhookConfiguration %s has %d webhooks, and should have one", Name, len(configuration.Webhooks))
	}
	reach := &configuration.Webhooks[0].ClientConfig
	all, err := i.storeCertificates(ctx, key, hostOf(reach))
	if err != nil {
		return 0, err
	}
	if bundle := all.bundle(); !bytes.Equal(reach.CABundle, bundle) {
		patch := client.StrategicMergeFrom(configuration.DeepCopy(), client.MergeFromWithOptimisticLock{})
		reach.CABundle = bundle
		if err := i.client.Patch(ctx, &configuration, patch); err != nil {
			return 0, err
		}
	}
	serve := all.toServe(time.Now())
	if old := i.certificate.Swap(serve); old == nil || !old.Leaf.Equal(serve.Leaf) {
		logr.FromContextOrDiscard(ctx).Info("Serving a certificate", "until", serve.Leaf.NotAfter)
	}
	return all.again(), nil
}

func (i *injector) storeCertificates(ctx context.Context, key client.ObjectKey, host string) (certificates, error) {
	var secret corev1.Secret
	if err := i.client.Get(ctx, key, &secret); err != nil {
		return nil, err
	}
	all := usable(secret.Data, host, time.Now())
	if all.needSuccessor(time.Now()) {
		successor, err := newCertificate(host, i.CertificateLifetime)
		if err != nil {
			return nil, err
		}
		all = append(all, successor)
	}
	if maps.EqualFunc(secret.Data, all.files(), bytes.Equal) {
		return all, nil
	}
	secret.Data = all.files()
	return all, i.client.Update(ctx, &secret)
}

// hostOf is the name that the API server expects in our certificate.
func hostOf(reach *admissionv1.WebhookClientConfig) string {
	if service := reach.Service; service != nil {
		return service.Name + "." + service.Namespace + ".svc"
	}
	u, err := url.Parse(ptr.Deref(reach.URL, ""))
	if err != nil {
		return ""
	}
	return u.Hostname()
}
