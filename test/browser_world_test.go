//go:build browser || apps

package test

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

var scenarios = flag.String("scenarios", ".", "a pattern for the names of the tests in a browser script")

// stage is a world for the scripts in the folder browser. The identity provider, the login service and the workspaces are three sites.
type stage struct {
	*logins
	scene
	// provokedError is part of the only error that the controller may log.
	provokedError string
}

// scene is what a script is told.
type scene struct {
	// Browser is chromium or firefox.
	Browser     string `json:"browser"`
	Issuer      string `json:"issuer"`
	LoginURL    string `json:"loginURL"`
	SupportURL  string `json:"supportURL"`
	Certificate string `json:"certificate"`
	Namespace   string `json:"namespace"`
	// Program is workspace-routing if the variable AsProgram is set.
	Program   string `json:"program"`
	AsProgram string `json:"asProgram"`
	// URLs are by workspace and endpoint. Ports are free, for the script to start its apps on.
	URLs  map[string]map[string]string `json:"urls"`
	Ports map[string]int               `json:"ports"`
	// AgeingSession is a session cookie that is past half of its life.
	AgeingSession string `json:"ageingSession"`
	// CueURL takes the name of a cue as its path.
	CueURL string `json:"cueURL"`
}

// cues are what a script can have done in the cluster.
type cues map[string]func()

func beginStage(t *testing.T, more ...settings) *stage {
	const supportURL = "https://help.example.com/"
	w := begin(t, withTraefik, append([]settings{{
		"suffix": localcluster.BrowserSuffix, "allowed_suffixes": localcluster.OtherSuffix, "tls": "router", "default_class": "oidc", "oidc.support_url": supportURL,
	}}, more...)...)
	s := &stage{logins: &logins{world: w, keys: t.TempDir(), mounts: map[string]string{}}, scene: scene{
		Browser: "chromium", SupportURL: supportURL, Certificate: string(w.router.Certificate), Namespace: w.namespace, Program: w.program, AsProgram: asProgram,
		URLs: map[string]map[string]string{}, Ports: map[string]int{},
	}}
	s.startSidecar = s.serveSidecar
	w.apply("login", "routingClass: basic", "routingSuffix: "+localcluster.OtherSuffix, endpoints(web))
	s.LoginURL = w.await("login", ready).Status.MainURL

	const clientID, clientSecret = "workspaces", "secret"
	provider, _ := freeAddress(t)
	s.Issuer = "http://" + provider
	w.program = "node"
	w.spawn("browser/provider.js", s.Issuer, clientID, clientSecret, s.LoginURL+"/callback")
	w.program = os.Args[0]
	awaitCode(t, http.DefaultClient, s.Issuer+"/.well-known/openid-configuration", http.StatusOK)

	address, port := freeAddress(t)
	s.startLoginService(address, clientID, clientSecret)
	w.back("login", port)
	awaitCode(t, w.httpClient(), s.LoginURL+access.KeysPath, http.StatusOK)
	w.reconfigure(settings{"oidc.login_url": s.LoginURL, "oidc.image": "example.com/image", "oidc.keys_url": "http://" + address + access.KeysPath})
	return s
}

func (s *stage) startLoginService(address, clientID, clientSecret string) {
	t, account := s.t, localcluster.Name+"-login"
	must(s.Kubectl(t.Context(), "", "apply", "--server-side", "-f", "../deploy/login.yaml"))(t)
	s.shareSettings()
	s.addKey("1.pem")
	secret := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(secret, []byte(clientSecret), 0o600))
	s.spawn("login", "--kubeconfig", s.kubeconfig(must(s.As(t.Context(), localcluster.Name, account))(t)), "--namespace", s.namespace, "--url", s.LoginURL,
		"--issuer", s.Issuer, "--client-id", clientID, "--client-secret-file", secret, "--signing-keys", s.keys, "--listen", address, "--health-probe-bind-address=0")
}

// endpoint is the YAML of a protected endpoint for one of the script's apps.
func (s *stage) endpoint(name, app, attributes string) string {
	if s.Ports[app] == 0 {
		_, s.Ports[app] = freeAddress(s.t)
	}
	return fmt.Sprintf("{name: %s, targetPort: %d, secure: true, attributes: {%s}}", name, s.Ports[app], attributes)
}

// publish applies a routing of Ana's, and starts its sidecar if it has none. One that is running keeps its policy.
func (s *stage) publish(name string, list ...string) {
	s.t.Helper()
	s.publishWith(name, "access: {owner: ana@example.com}", list...)
}

// publishWith is publish with other fields of the spec.
func (s *stage) publishWith(name, fields string, list ...string) {
	s.t.Helper()
	s.apply(name, fields, endpoints(list...))
	s.URLs[name] = urls(s.until(name, "has all its URLs", func(r *routing) bool { return r.Status.Phase == ready && len(urls(r)) == len(list) }))
	if s.mounts[name] == "" {
		s.playKubelet(name, nil)
	}
	for _, url := range s.URLs[name] {
		if strings.HasPrefix(url, "https:") {
			awaitCode(s.t, s.httpClient(), url, http.StatusUnauthorized)
		}
	}
}

// play runs a script's tests. It answers each cue with the URLs as they are afterwards.
func (s *stage) play(script string, all cues) {
	t := s.t
	// Cues run on the test's goroutine, since they may end the test.
	asked, done := make(chan func()), make(chan struct{})
	s.CueURL = fmt.Sprint("http://127.0.0.1:", serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- all[r.URL.Path[1:]]
		<-done
		_ = json.NewEncoder(w).Encode(s.URLs)
	})))
	defer close(done)

	node := exec.CommandContext(t.Context(), "node", "--test-reporter=spec", "--test-name-pattern="+*scenarios, filepath.Join("browser", script))
	node.Env = append(os.Environ(), "SCENE="+string(must(json.Marshal(s.scene))(t)))
	node.Stdout, node.Stderr = t.Output(), t.Output()
	ended := make(chan error, 1)
	go func() { ended <- node.Run() }()
	for {
		select {
		case cue := <-asked:
			cue()
			done <- struct{}{}
		case err := <-ended:
			check(t, err)
			for line := range strings.Lines(s.controller.Log()) {
				if strings.Contains(line, "level=ERROR") && (s.provokedError == "" || !strings.Contains(line, s.provokedError)) {
					t.Fatal("the controller logged", line)
				}
			}
			return
		}
	}
}
