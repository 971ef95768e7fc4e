package test

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	accessweb "github.com/workspace-routing/workspace-routing/internal/web"
)

const loginAccount = localcluster.Name + "-login"

// throughOpenShift is the part of the ConfigMap that the chart sets for login.provider=openshift.
var throughOpenShift = settings{"oidc.provider": "openshift", "oidc.identity": "name", "oidc.image": "example.com/image"}

// openShiftLogins is a world whose login service uses a stand-in for OpenShift's OAuth server. It reaches the real API server
// through a proxy that adds what OpenShift adds.
type openShiftLogins struct {
	*logins
	oauth *oauthServer
	// oauthCA is the OAuth server's certificate, and routerCA that of keysURL, which leads to the login service.
	oauthCA, routerCA, keysURL string
	kubeconfigFile             string
	// These are faults of the cluster.
	usesExternalOIDC, hidesServingCert, refusesDeletes atomic.Bool
}

// serveTLS serves on loopback with a certificate of its own.
func serveTLS(t *testing.T, handler http.Handler) (address, certificate string) {
	chain, key, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
	check(t, err)
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(chain, key))(t)}}
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL, string(chain)
}

// quietProxy does not log that its target is down.
func quietProxy(target *url.URL) *httputil.ReverseProxy {
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	return proxy
}

// addOpenShiftLogins installs the login service. In a world with no router, keysURL is the login URL too.
func addOpenShiftLogins(w *world) *openShiftLogins {
	t := w.t
	o := &openShiftLogins{logins: &logins{world: w, keys: t.TempDir(), appPort: startApp(t), mounts: map[string]string{}}}
	o.startSidecar = o.serveSidecar
	o.addKey("1.pem")
	address, port := freeAddress(t)
	o.addresses[0] = address
	o.keysURL, o.routerCA = serveTLS(t, quietProxy(&url.URL{Scheme: "http", Host: address}))
	o.loginURL = o.keysURL
	if w.router != nil {
		w.apply("login", "routingClass: basic", endpoints(web))
		o.loginURL = w.await("login", ready).Status.MainURL
		w.back("login", port)
	}
	o.oauth = &oauthServer{
		world: w, groups: map[string][]string{"bo": {"team"}, "kube:admin": {"system:cluster-admins"}},
		sessions: map[string]string{}, consented: map[string]bool{}, codes: map[string]authorization{}, tokens: map[string]string{},
	}
	o.oauth.url, o.oauthCA = serveTLS(t, o.oauth.handler())
	o.applyShippedAccount()
	rootCAs := o.routerCA
	if w.router != nil {
		rootCAs += string(w.router.Certificate)
	}
	check(t, w.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: w.meta("kube-root-ca.crt"), Data: map[string]string{"ca.crt": rootCAs}}))
	w.configure(throughOpenShift)
	w.reconfigure(settings{"oidc.login_url": o.loginURL, "oidc.keys_url": o.keysURL + access.KeysPath})

	api, apiCA := serveTLS(t, o.apiServer())
	o.kubeconfigFile = w.kubeconfig(&rest.Config{
		Host: api, BearerToken: must(w.As(t.Context(), w.namespace, loginAccount))(t).BearerToken, TLSClientConfig: rest.TLSClientConfig{CAData: []byte(apiCA)},
	})
	o.startLogin()
	return o
}

// applyShippedAccount gives the test a ServiceAccount of its own, with the annotation and the rights of the install file.
func (o *openShiftLogins) applyShippedAccount() {
	var documents []string
	for document := range strings.SplitSeq(string(must(os.ReadFile("../deploy/login-openshift.yaml"))(o.t)), "---\n") {
		if !regexp.MustCompile(`(?m)^kind: (ServiceAccount|\w*Role\w*)$`).MatchString(document) {
			continue
		}
		// The controller's account stays where it is, and comes after the binding's own namespace.
		count := -1
		if !strings.Contains(document, loginAccount) {
			count = 1
		}
		document = strings.Replace(document, "namespace: "+localcluster.Name+"\n", "namespace: "+o.namespace+"\n", count)
		documents = append(documents, strings.NewReplacer("https://workspaces.apps.example.com", o.loginURL,
			"kind: ClusterRoleBinding\nmetadata:\n  name: ", "kind: ClusterRoleBinding\nmetadata:\n  name: "+o.namespace+"-").Replace(document))
	}
	must(o.Kubectl(o.t.Context(), strings.Join(documents, "---\n"), "apply", "--server-side", "--force-conflicts", "-f", "-"))(o.t)
}

func (o *openShiftLogins) startLogin(flags ...string) {
	if o.replicas[0] != nil {
		o.replicas[0].Kill()
	}
	o.replicas[0] = o.spawn(append([]string{
		"login", "--provider=openshift", "--kubeconfig", o.kubeconfigFile, "--namespace", o.namespace, "--url", o.loginURL,
		"--signing-keys", o.keys, "--listen", o.addresses[0], "--health-probe-bind-address=0",
	}, flags...)...)
	awaitCode(o.t, o.browser(), o.loginURL+access.KeysPath, http.StatusOK)
}

// accountOf returns the ServiceAccount that has a token, or nobody.
func (w *world) accountOf(ctx context.Context, token string) authenticationv1.UserInfo {
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	_ = w.Create(ctx, review)
	return review.Status.User
}

// apiServer adds OpenShift's discovery, people's tokens and their scope to the real API server, whose RBAC decides about the rest.
func (o *openShiftLogins) apiServer() http.Handler {
	upstream := quietProxy(must(url.Parse(o.Config.Host))(o.t))
	upstream.Transport, upstream.FlushInterval = must(rest.TransportFor(rest.AnonymousClientConfig(o.Config)))(o.t), -1
	bearer := func(r *http.Request) string { return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") }
	may := func(r *http.Request, verb, group, resource string) bool {
		caller := o.accountOf(r.Context(), bearer(r))
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: caller.Username, Groups: caller.Groups, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource},
		}}
		return o.Create(r.Context(), review) == nil && review.Status.Allowed
	}
	mux := http.NewServeMux()
	mux.Handle("/", upstream)
	mux.HandleFunc("GET /.well-known/oauth-authorization-server", func(w http.ResponseWriter, r *http.Request) {
		if o.usesExternalOIDC.Load() {
			http.NotFound(w, r)
			return
		}
		accessweb.WriteJSON(w, http.StatusOK, map[string]string{"authorization_endpoint": o.oauth.url + "/oauth/authorize", "token_endpoint": o.oauth.url + "/oauth/token"})
	})
	mux.HandleFunc("GET /api/v1/namespaces/openshift-config-managed/configmaps/oauth-serving-cert", func(w http.ResponseWriter, r *http.Request) {
		if o.hidesServingCert.Load() {
			http.NotFound(w, r)
			return
		}
		accessweb.WriteJSON(w, http.StatusOK, corev1.ConfigMap{Data: map[string]string{"ca-bundle.crt": o.oauthCA}})
	})
	mux.HandleFunc("DELETE /apis/oauth.openshift.io/v1/oauthaccesstokens/{name}", func(w http.ResponseWriter, r *http.Request) {
		if o.refusesDeletes.Load() || !may(r, "delete", "oauth.openshift.io", "oauthaccesstokens") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		o.oauth.mu.Lock()
		defer o.oauth.mu.Unlock()
		delete(o.oauth.tokens, r.PathValue("name"))
	})
	mux.HandleFunc("POST /apis/authentication.k8s.io/v1/tokenreviews", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var review authenticationv1.TokenReview
		_, _, _ = scheme.Codecs.UniversalDeserializer().Decode(body, nil, &review)
		o.oauth.mu.Lock()
		user := o.oauth.tokens[accessTokenName(review.Spec.Token)]
		groups := slices.Concat(o.oauth.groups[user], []string{"system:authenticated:oauth", "system:authenticated"})
		o.oauth.mu.Unlock()
		if user == "" || len(review.Spec.Audiences) > 0 || !may(r, "create", "authentication.k8s.io", "tokenreviews") {
			r.Body = io.NopCloser(bytes.NewReader(body))
			upstream.ServeHTTP(w, r)
			return
		}
		review.Status = authenticationv1.TokenReviewStatus{Authenticated: true, User: authenticationv1.UserInfo{Username: user, Groups: groups}}
		accessweb.WriteJSON(w, http.StatusCreated, review)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The scope user:info allows only users/~, which the login service does not use.
		if strings.HasPrefix(bearer(r), "sha256~") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// browser trusts the stand-ins too.
func (o *openShiftLogins) browser() *http.Client {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: must(cert.NewPoolFromBytes([]byte(o.routerCA)))(o.t)}}
	if o.router != nil {
		transport = o.router.Transport()
		transport.TLSClientConfig = &tls.Config{RootCAs: must(cert.NewPoolFromBytes(o.router.Certificate))(o.t)}
	}
	transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(o.oauthCA))
	o.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Jar: must(cookiejar.New(nil))(o.t)}
}

// answer sends the form of one of the OAuth server's pages.
func (o *openShiftLogins) answer(c *http.Client, page response, field, value string) response {
	o.t.Helper()
	action := regexp.MustCompile(`action="(.*?)"`).FindStringSubmatch(page.body)
	if action == nil || !strings.HasPrefix(page.url, o.oauth.url) {
		o.t.Fatalf("%s is no form of the OAuth server: %d %s", page.url, page.code, page.body)
	}
	request := must(http.NewRequestWithContext(o.t.Context(), http.MethodPost, o.oauth.url+html.UnescapeString(action[1]), strings.NewReader(url.Values{field: {value}}.Encode())))(o.t)
	request.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"text/html"}}
	return do(c, request)
}

// logIn opens a URL, and gets through the password and the consent page.
func (o *openShiftLogins) logIn(c *http.Client, address, user string) response {
	o.t.Helper()
	page := o.answer(c, navigate(c, address), "username", user)
	if strings.Contains(page.body, "Authorize Access") {
		return o.answer(c, page, "answer", "allow")
	}
	return page
}

// setRedirectURI changes the annotation of the login service's ServiceAccount. An empty URI removes it.
func (o *openShiftLogins) setRedirectURI(uri string) {
	value := "null"
	if uri != "" {
		value = fmt.Sprintf("%q", uri)
	}
	o.patch(&corev1.ServiceAccount{ObjectMeta: o.meta(loginAccount)}, "metadata: {annotations: {serviceaccounts.openshift.io/oauth-redirecturi.login: "+value+"}}")
}
