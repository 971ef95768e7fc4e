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

// syncCertificate keeps the Secret, the webhook's caBundle and the served certificate consistent. The install files create both
// objects, so that the injector needs no permission to create Secrets in the namespace that holds the controller's token.
func (i *injector) syncCertificate(ctx context.Context) {
	enqueue := i.startWorker(ctx, "renew the certificate in", i.renew)
	check := func() { enqueue(client.ObjectKey{Namespace: i.Namespace, Name: Name}) }
	kube.NewNotifier(kube.Source{Kind: kinds.Secret, Namespace: i.Namespace, Name: Name}, check).Start(ctx, i.client)
	kube.NewNotifier(kube.Source{Kind: kinds.Webhook, Name: Name}, check).Start(ctx, i.client)
	check()
}

func (i *injector) renew(ctx context.Context, key client.ObjectKey) (time.Duration, error) {
	// The configuration is read first, so that a patch with the bundle of an outdated Secret fails with a conflict.
	var configuration admissionv1.MutatingWebhookConfiguration
	if err := i.client.Get(ctx, client.ObjectKey{Name: Name}, &configuration); err != nil {
		return 0, err
	}
	if len(configuration.Webhooks) != 1 {
		return 0, fmt.Errorf("MutatingWebhookConfiguration %s has %d webhooks, and should have one", Name, len(configuration.Webhooks))
	}
	clientConfig := &configuration.Webhooks[0].ClientConfig
	all, err := i.storeCertificates(ctx, key, hostOf(clientConfig))
	if err != nil {
		return 0, err
	}
	if bundle := all.bundle(); !bytes.Equal(clientConfig.CABundle, bundle) {
		patch := client.StrategicMergeFrom(configuration.DeepCopy(), client.MergeFromWithOptimisticLock{})
		clientConfig.CABundle = bundle
		if err := i.client.Patch(ctx, &configuration, patch); err != nil {
			return 0, err
		}
	}
	serve := all.toServe(time.Now())
	if old := i.certificate.Swap(serve); old == nil || !old.Leaf.Equal(serve.Leaf) {
		logr.FromContextOrDiscard(ctx).Info("Serving a certificate", "until", serve.Leaf.NotAfter)
	}
	return all.checkInterval(), nil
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

// hostOf returns the name that the API server expects in the webhook's certificate.
func hostOf(clientConfig *admissionv1.WebhookClientConfig) string {
	if service := clientConfig.Service; service != nil {
		return service.Name + "." + service.Namespace + ".svc"
	}
	u, err := url.Parse(ptr.Deref(clientConfig.URL, ""))
	if err != nil {
		return ""
	}
	return u.Hostname()
}
