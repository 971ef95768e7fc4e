package test

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/oauth2-proxy/mockoidc"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/keyutil"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// projectedToken is what a kubelet would put into a pod.
func (l *logins) projectedToken(account string, audiences ...string) string {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	check(l.t, l.SubResource("token").Create(l.t.Context(), &corev1.ServiceAccount{ObjectMeta: l.meta(account)}, request))
	return request.Status.Token
}

// exchangeToken calls the token endpoint as a program without our command line would.
func (l *logins) exchangeToken(c *http.Client, subject, resource string) response {
	form := url.Values{"grant_type": {access.GrantExchange}, "subject_token_type": {access.SubjectJWT}, "subject_token": {subject}, "resource": {resource}}
	request := must(http.NewRequestWithContext(l.t.Context(), http.MethodPost, l.loginURL+access.TokenPath, strings.NewReader(form.Encode())))(l.t)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return do(c, request)
}

func withOtherClaims(t *testing.T, token, from, to string) string {
	parts := strings.Split(token, ".")
	claims := string(must(base64.RawURLEncoding.DecodeString(parts[1]))(t))
	contains(t, claims, from)
	parts[1] = base64.RawURLEncoding.EncodeToString([]byte(strings.ReplaceAll(claims, from, to)))
	return strings.Join(parts, ".")
}

func isRefused(t *testing.T, what string, got response, code int, parts ...string) {
	t.Helper()
	equal(t, what+", answered with "+got.body, got.code, code)
	contains(t, got.body, parts...)
}

func TestTokensLetProgramsIn(t *testing.T) {
	l := beginLogins(t, "ingress")
	agentName := access.AccountPrefix + l.namespace + ":agent"
	for _, name := range []string{"agent", "gone", "stranger"} {
		check(t, l.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: l.meta(name)}))
	}
	people := func(user string) string {
		return fmt.Sprintf(`{owner: ana@example.com, users: [%s, %q, %q], groups: ["system:authenticated"]}`, user, agentName, access.AccountPrefix+l.namespace+":gone")
	}
	shop := l.workspace("shop", people("bo@example.com"))
	ide, c := shop["ide"], l.httpClient()
	with := func(token string) response { return fetch(c, ide, access.TokenHeader, token) }
	ana, bo, cy := l.consoleOf(person("ana")), l.consoleOf(person("bo")), l.consoleOf(person("cy"))

	// The API server remembers a sound token for some seconds, so the outcome of this comes last.
	gone := l.projectedToken("gone", l.loginURL)
	equal(t, "a ServiceAccount that is still there", l.exchangeToken(c, gone, ide).code, http.StatusOK)
	check(t, l.Delete(t.Context(), &corev1.ServiceAccount{ObjectMeta: l.meta("gone")}))

	isRefused(t, "no token", fetch(c, ide), http.StatusUnauthorized, access.TokenHeader, "workspace-routing token "+ide, l.loginURL+access.TokenPath)
	ana.env = append(ana.env, "URL="+ide+"/editor/?a=b", "CURL_CA_BUNDLE="+ana.caFile)
	body := ana.beginTool("sh", "-c", `curl -sS -H "Authorization: Bearer app" -H "X-Workspace-Token: $(workspace-routing token $URL)" $URL`).succeeds()
	seen := appSaw(t, response{body: body})
	equal(t, "what the app sees of curl", []string{seen.URI, seen.Header.Get("X-Forwarded-User"), seen.Header.Get("Authorization")}, []string{"/editor/?a=b", "ana@example.com", "Bearer app"})
	equal(t, "tokens that reached the app", strings.Count(body, "eyJ"), 0)

	token := ana.token(ide)
	keyID := must(jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{jose.ES256}))(t).Signatures[0].Header.KeyID
	signer := jose.SigningKey{Algorithm: jose.ES256, Key: jose.JSONWebKey{Key: must(keyutil.PrivateKeyFromFile(filepath.Join(l.keys, "1.pem")))(t), KeyID: keyID}}
	lasting := func(lifetime time.Duration) string {
		return must(access.Sign(signer, access.TokenType, ide, time.Now().Add(lifetime), access.Token{Identity: access.Identity{User: "ana@example.com"}}))(t)
	}
	var credential struct{ Token string }
	check(t, json.Unmarshal(must(os.ReadFile(ana.credentialFile()))(t), &credential))
	agentToken := l.projectedToken("agent", l.loginURL)
	appSaw(t, with(lasting(time.Hour)))
	for what, tc := range map[string]struct{ token, why string }{
		"an expired token":         {lasting(-time.Second), "has expired"},
		"an altered token":         {withOtherClaims(t, bo.token(ide), "bo@", "ana@"), "has been altered"},
		"a token for another host": {ana.token(shop["preview"]), "for another host"},
		"a terminal's credential":  {credential.Token, "not a token for an endpoint"},
		"a Kubernetes token":       {agentToken, "not from the login service"},
	} {
		isRefused(t, what, with(tc.token), http.StatusUnauthorized, tc.why, "workspace-routing token")
	}
	// With --anyauth, curl sends a password only once it is asked for one, as git does.
	for _, flags := range [][]string{{"--oauth2-bearer", token}, {"--anyauth", "--user", "any:" + token}} {
		body = ana.beginTool("curl", append(flags, "-sS", ide)...).succeeds()
		equal(t, "whom the app sees with "+flags[0], appSaw(t, response{body: body}).Header.Get("X-Forwarded-User"), "ana@example.com")
		equal(t, "what it gets of Authorization", appSaw(t, response{body: body}).Header["Authorization"], nil)
	}
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("any:"+token))
	isRefused(t, "a password that a browser resends for another site", send(c, http.MethodPost, ide, "Authorization", basic, "Origin", "https://other.example"), http.StatusForbidden, "was blocked")

	// An agent names nothing but its token's file.
	pod := l.newConsole()
	pod.env = append(pod.env, "WORKSPACE_ROUTING_CA_FILE="+pod.caFile, "WORKSPACE_ROUTING_TOKEN_FILE="+pod.write("token", agentToken, 0o600))
	seen = appSaw(t, with(pod.token(ide)))
	equal(t, "what the app sees of an agent", []string{seen.Header.Get("X-Forwarded-User"), seen.Header.Get("X-Forwarded-Email")}, []string{agentName, ""})
	var issued access.TokenResponse
	check(t, json.Unmarshal([]byte(l.exchangeToken(c, agentToken, ide+"/editor/").body), &issued))
	appSaw(t, with(issued.AccessToken))
	equal(t, "seconds that a token lasts", issued.ExpiresIn, 600)
	forCluster := l.projectedToken("agent")
	pod.write("token", forCluster, 0o600)
	pod.begin("token", "--login-url", l.loginURL, ide).fails("for another audience")
	for what, tc := range map[string]struct{ subject, resource, why string }{
		"the API server's audience":   {forCluster, ide, "for another audience"},
		"another audience":            {l.projectedToken("agent", "https://vault.example.com"), ide, "for another audience"},
		"an audience that is made up": {withOtherClaims(t, l.projectedToken("agent", "elsewhere"), "elsewhere", l.loginURL), ide, "does not accept"},
		"an account that is unnamed":  {l.projectedToken("stranger", l.loginURL), ide, "has no access"},
		"an endpoint's token":         {token, shop["preview"], "cannot be exchanged"},
		"a look-alike host":           {agentToken, strings.Replace(ide, "shop-ide", "evil", 1), "invalid_target"},
		"plain HTTP":                  {agentToken, strings.Replace(ide, "https", "http", 1), "not the https or wss URL"},
	} {
		isRefused(t, what, l.exchangeToken(c, tc.subject, tc.resource), http.StatusBadRequest, tc.why)
	}
	isRefused(t, "a large request", l.exchangeToken(c, strings.Repeat("x", 16<<10), ide), http.StatusRequestEntityTooLarge, "larger than 16 KiB")
	impostor := &mockoidc.MockUser{Subject: "impostor", Email: agentName, EmailVerified: true}
	isRefused(t, "a person named like the agent", l.open(l.browser(), ide, impostor), http.StatusForbidden, "We do not know who you are")
	isRefused(t, "the same at a terminal", pod.approve(l.loginURL+access.TerminalPath+"?challenge="+access.Digest(""), impostor), http.StatusForbidden, "We do not know who you are")

	t.Log("the local proxy")
	ana.begin("connect", ide).fails("speaks HTTP", "--listen")
	ana.begin("connect", "--listen", "0.0.0.0:0", ide).fails("not on loopback")
	_, address := ana.listen(ide)
	local := "http://" + address
	got := fetch(c, local+"/a%2Fb?c=d%20e", "Authorization", "Bearer app", "Origin", local, access.TokenHeader, "stale")
	seen = appSaw(t, got)
	equal(t, "what the app sees through it", []string{seen.URI, seen.Header.Get("X-Forwarded-User"), seen.Header.Get("Authorization"), seen.Header.Get("Origin")},
		[]string{"/a%2Fb?c=d%20e", "ana@example.com", "Bearer app", ide})
	equal(t, "tokens that reached the app", strings.Count(got.body, "eyJ"), 0)
	proxiedSocket := must(dial(t, c, local, nil))(t)
	equal(t, "a WebSocket through it echoes", echoes(t, proxiedSocket), true)
	stream, err := c.Get(local + "/stream")
	check(t, err)
	defer stream.Body.Close()
	equal(t, "the start of a stream", must(bufio.NewReader(stream.Body).ReadString('\n'))(t), "first\n")
	rebound := must(http.NewRequestWithContext(t.Context(), http.MethodGet, local, nil))(t)
	rebound.Host = strings.Replace(address, "127.0.0.1", "rebound.example", 1)
	isRefused(t, "another Host", do(c, rebound), http.StatusForbidden, "programs on this machine")
	isRefused(t, "another Origin", send(c, http.MethodPost, local, "Origin", "https://other.example"), http.StatusForbidden, "programs on this machine")
	_, err = dial(t, c, local, http.Header{"Origin": {"https://other.example"}})
	contains(t, fmt.Sprint(err), "403")

	t.Log("one person goes, and another comes")
	cy.begin("token", ide).fails("cy@example.com has no access")
	bosToken := bo.token(ide)
	bosSocket := must(dial(t, c, ide, http.Header{access.TokenHeader: {bosToken}}))(t)
	equal(t, "a WebSocket with a token echoes", echoes(t, bosSocket), true)
	l.patch(l.routing("shop"), "spec: {access: "+people("cy@example.com")+"}")
	l.await("shop", ready)
	eventually(t, "the new person gets a token", func() bool { return cy.begin("token", ide).exitCode() == 0 })
	appSaw(t, with(cy.token(ide)))
	equal(t, "the sidecar's policy names them", strings.Contains(string(must(os.ReadFile(filepath.Join(l.mounts["shop"], access.PolicyFile)))(t)), "cy@"), false)
	bo.begin("token", ide).fails("bo@example.com has no access")
	l.playKubelet("shop", nil)
	eventually(t, "the removed person's WebSocket has ended", func() bool { return !echoes(t, bosSocket) })
	isRefused(t, "the removed person's token", with(bosToken), http.StatusForbidden, "not shared with you")
	equal(t, "the owner's WebSocket echoes", echoes(t, proxiedSocket), true)

	eventually(t, "the deleted ServiceAccount is refused", func() bool {
		// The login service allows a caller ten requests a second.
		time.Sleep(200 * time.Millisecond)
		return strings.Contains(l.exchangeToken(c, gone, ide).body, "may have been deleted")
	})

	flood := func(subject, caller string) {
		// On a busy machine, requests that are sent one after another can stay below the limit.
		var got response
		flooder, batch := l.browser(), make([]response, 50)
		eventually(t, "a request from "+caller+" is over the limit", func() bool {
			var sending sync.WaitGroup
			for i := range batch {
				sending.Go(func() { batch[i] = l.exchangeToken(flooder, subject, ide) })
			}
			sending.Wait()
			at := slices.IndexFunc(batch, func(one response) bool { return one.code == http.StatusTooManyRequests })
			got = batch[max(at, 0)]
			return at >= 0
		})
		isRefused(t, "a flood", got, http.StatusTooManyRequests, "too many requests from "+caller, "10 a second")
		equal(t, "Retry-After", got.header.Get("Retry-After"), "1")
	}
	flood(credential.Token, "ana@example.com")
	equal(t, "another caller meanwhile", l.exchangeToken(c, agentToken, ide).code, http.StatusOK)
	// It has a limit of its own only if the login service has read the cluster's keys.
	flood(agentToken, agentName)

	at := " workspace=" + l.namespace + "/shop origin=" + ide
	contains(t, l.log(), "msg=Token user=ana@example.com"+at, "msg=Token user="+agentName+at,
		`msg="Token refused" user=bo@example.com`+at+" reason=invalid_target", "reason=slow_down", "kept for ServiceAccounts")
	equal(t, "tokens in the log", strings.Count(l.log(), "eyJ"), 0)

	for _, replica := range l.replicas {
		replica.Kill()
	}
	appSaw(t, with(token))
	appSaw(t, fetch(c, local))
}
