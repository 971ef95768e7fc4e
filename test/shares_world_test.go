package test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// loginOnPaper gives routings a policy, for tests that send no traffic.
var loginOnPaper = settings{"tls": "router", "default_class": "oidc", "oidc.image": "example.com/image", "oidc.login_url": "https://login.example.com"}

const shareWithBo = "endpoint: web, users: [bo@example.com]"

func shareDocument(name, spec string) string {
	return fmt.Sprintf("{apiVersion: workspacerouting.io/v1alpha1, kind: WorkspaceShare, metadata: {name: %s}, spec: {%s}}", name, spec)
}

// tryShare sends the spec as it is written, as kubectl does.
func (w *world) tryShare(name, spec string) error {
	object := &unstructured.Unstructured{}
	check(w.t, yaml.Unmarshal([]byte(shareDocument(name, spec)), object))
	object.SetNamespace(w.namespace)
	return w.Create(w.t.Context(), object)
}

func (w *world) createShare(name, routing, spec string) {
	w.t.Helper()
	check(w.t, w.tryShare(name, "routing: "+routing+", "+spec))
}

func (w *world) shareNamed(name string) *v1alpha1.WorkspaceShare {
	return &v1alpha1.WorkspaceShare{ObjectMeta: w.meta(name)}
}

func (w *world) allShares() []v1alpha1.WorkspaceShare {
	var list v1alpha1.WorkspaceShareList
	check(w.t, w.List(w.t.Context(), &list, client.InNamespace(w.namespace)))
	return list.Items
}

func (w *world) untilShare(name, what string, holds func(*v1alpha1.WorkspaceShare) bool) (s *v1alpha1.WorkspaceShare) {
	w.t.Helper()
	held := false
	defer func() {
		if !held {
			w.t.Logf("share %s: %+v", name, s.Status)
		}
	}()
	eventually(w.t, "share "+name+" "+what, func() bool {
		s = &v1alpha1.WorkspaceShare{}
		held = w.Get(w.t.Context(), w.key(name), s) == nil && s.Status.ObservedGeneration == s.Generation && holds(s)
		return held
	})
	return s
}

func (w *world) awaitShare(name string, phase v1alpha1.SharePhase, message string) *v1alpha1.WorkspaceShare {
	w.t.Helper()
	return w.untilShare(name, fmt.Sprint("is ", phase, ": ", message), func(s *v1alpha1.WorkspaceShare) bool {
		return s.Status.Phase == phase && strings.Contains(s.Status.Message, message)
	})
}

func (w *world) awaitShareGone(name string) {
	w.t.Helper()
	eventually(w.t, "share "+name+" is gone", func() bool {
		return !slices.ContainsFunc(w.allShares(), func(s v1alpha1.WorkspaceShare) bool { return s.Name == name })
	})
}

func (w *world) endShareAt(name string, end time.Time) {
	w.patch(w.shareNamed(name), fmt.Sprintf("spec: {expiresAt: %q}", end.UTC().Format(time.RFC3339)))
}

func (w *world) policyText() string {
	w.t.Helper()
	return string(w.awaitChildren(kinds.Secret, "shop", 1)[0].(*corev1.Secret).Data[access.PolicyFile])
}

// awaitPolicy waits until the policy of shop has a text, or lacks it.
func (w *world) awaitPolicy(text string, has bool) {
	w.t.Helper()
	eventually(w.t, fmt.Sprintf("it is %t that the policy has %s", has, text), func() bool { return strings.Contains(w.policyText(), text) == has })
}

// awaitEntry allows for the login service's caches, and returns the app's answer.
func (l *logins) awaitEntry(c *http.Client, url string) (got response) {
	l.t.Helper()
	defer func() {
		if got.code != http.StatusOK {
			l.t.Logf("the last answer, from %s: %d %.500s", got.url, got.code, got.body)
		}
	}()
	eventually(l.t, url+" opens", func() bool {
		got = navigate(c, url)
		return got.code == http.StatusOK
	})
	return got
}

// awaitPolicyApplied waits until the condition PolicyApplied has a reason for the routing's current spec, and returns its message.
func (w *world) awaitPolicyApplied(name, reason string) (message string) {
	w.t.Helper()
	w.until(name, "has the condition PolicyApplied with the reason "+reason, func(r *routing) bool {
		c := meta.FindStatusCondition(r.Status.Conditions, v1alpha1.ConditionPolicyApplied)
		if c != nil {
			message = c.Message
		}
		return c != nil && c.Reason == reason && c.ObservedGeneration == r.Generation
	})
	return message
}
