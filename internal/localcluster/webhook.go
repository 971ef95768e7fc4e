package localcluster

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Admission handles one request, and may return a JSON patch or a refusal. Its context ends when the API server gives up.
type Admission func(context.Context, *admissionv1.AdmissionRequest) (patch string, refusal error)

// Admit puts a webhook in front of each create and update of some resources in a namespace, until remove is called.
func (c *Cluster) Admit(ctx context.Context, namespace string, admit Admission, resources ...string) (remove func(), err error) {
	// The probe shows when the webhook is in force.
	probe := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "probe"}}
	var probed atomic.Bool
	server := httptest.NewTLSServer(webhook(func(ctx context.Context, request *admissionv1.AdmissionRequest) (string, error) {
		if request.Resource.Resource != "podtemplates" {
			return admit(ctx, request)
		}
		probed.Store(true)
		return "", nil
	}))
	registration := &admissionregistrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: namespace + "-"},
		Webhooks: []admissionregistrationv1.MutatingWebhook{{
			Name: "webhook.example.com",
			ClientConfig: admissionregistrationv1.WebhookClientConfig{
				URL: new(server.URL), CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create, admissionregistrationv1.Update},
				Rule:       admissionregistrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: append(resources, "podtemplates")},
			}},
			SideEffects: new(admissionregistrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"}, TimeoutSeconds: new(int32(30)),
		}},
	}
	remove = sync.OnceFunc(func() {
		_ = c.Delete(context.WithoutCancel(ctx), registration)
		server.CloseClientConnections()
		server.Close()
	})
	if err := c.Create(ctx, registration); err != nil {
		return remove, err
	}
	return remove, wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		_ = c.Create(ctx, probe.DeepCopy(), client.DryRunAll)
		return probed.Load(), nil
	})
}

func webhook(admit Admission) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// The request's context ends only once its body has been read.
		body, _ := io.ReadAll(r.Body)
		var review admissionv1.AdmissionReview
		if err := json.Unmarshal(body, &review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		patch, refusal := admit(r.Context(), review.Request)
		review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: refusal == nil}
		if refusal != nil {
			review.Response.Result = &metav1.Status{Message: refusal.Error()}
		} else if patch != "" {
			review.Response.Patch, review.Response.PatchType = []byte(patch), new(admissionv1.PatchTypeJSONPatch)
		}
		_ = json.NewEncoder(w).Encode(review)
	}
}
