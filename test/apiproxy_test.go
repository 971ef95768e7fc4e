package test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// call is one request from the controller.
type call struct {
	verb, resource, name, path, query string
	code                              int
}

func (c call) String() string { return c.verb + " " + c.resource }

func (c call) isWrite() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete"}, c.verb) && c.resource != "leases" && c.resource != "selfsubjectaccessreviews"
}

// injection is the error that the proxy injects into a call. The zero value lets the call through.
type injection struct {
	// code is the status of the error. The call reaches the API server first only if applied is set.
	code    int
	applied bool
}

// apiProxy stands between one controller and the API server. With a namespace, it shows no other.
type apiProxy struct {
	t                  *testing.T
	address, namespace string
	target             *url.URL
	upstream           *httputil.ReverseProxy

	// forwarding is read-locked from when a call may take effect until the call is recorded.
	forwarding sync.RWMutex

	mu      sync.Mutex
	server  *http.Server
	calls   []call
	choose  func(call) injection
	hidden  map[string]bool
	frozen  map[string]chan struct{}
	watches context.Context
	expire  context.CancelFunc
}

var requestInfo = apirequest.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

func newAPIProxy(t *testing.T, config *rest.Config, namespace string) *apiProxy {
	p := &apiProxy{t: t, namespace: namespace, hidden: map[string]bool{}, frozen: map[string]chan struct{}{}}
	p.watches, p.expire = context.WithCancel(context.Background())
	p.address, _ = freeAddress(t)
	p.target = must(url.Parse(config.Host))(t)
	p.upstream = httputil.NewSingleHostReverseProxy(p.target)
	p.upstream.Transport, p.upstream.ErrorLog = must(rest.TransportFor(config))(t), log.New(io.Discard, "", 0)
	p.up()
	t.Cleanup(p.down)
	return p
}

func freeAddress(t *testing.T) (string, int) {
	address, port, err := localcluster.FreeAddress(t.Context())
	check(t, err)
	return address, port
}

func (p *apiProxy) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

func (p *apiProxy) up() {
	listener, server := must(net.Listen("tcp", p.address))(p.t), &http.Server{Handler: p}
	p.locked(func() { p.server = server })
	go func() { _ = server.Serve(listener) }()
}

// down cuts every connection and refuses new ones.
func (p *apiProxy) down() { p.locked(func() { p.server.Close() }) }

// inject sets the function that decides on each call. Nil lets all calls through.
func (p *apiProxy) inject(choose func(call) injection) { p.locked(func() { p.choose = choose }) }

// failing responds with an error to the calls that read "verb resource".
func (p *apiProxy) failing(code int, calls ...string) {
	p.inject(func(c call) injection {
		if slices.Contains(calls, c.String()) {
			return injection{code: code}
		}
		return injection{}
	})
}

// hide leaves objects with these names, and no others, out of lists and watches, and makes the controller list again.
func (p *apiProxy) hide(names ...string) {
	p.locked(func() {
		clear(p.hidden)
		for _, name := range names {
			p.hidden[name] = true
		}
		p.expire()
		p.watches, p.expire = context.WithCancel(context.Background())
	})
}

// freeze holds back a resource's watch events until thaw is called.
func (p *apiProxy) freeze(resource string) (thaw func()) {
	gate := make(chan struct{})
	p.locked(func() { p.frozen[resource] = gate })
	return sync.OnceFunc(func() { close(gate) })
}

// drain returns the calls since it was last called, including every call whose effect a test could already see.
func (p *apiProxy) drain() (calls []call) {
	p.forwarding.Lock()
	defer p.forwarding.Unlock()
	p.locked(func() { calls, p.calls = p.calls, nil })
	return calls
}

// seen counts the calls since the last drain that read "verb resource".
func (p *apiProxy) seen(what string) (count int) {
	p.locked(func() {
		for _, c := range p.calls {
			if c.String() == what {
				count++
			}
		}
	})
	return count
}

func (p *apiProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	info, _ := requestInfo.NewRequestInfo(r)
	c := call{verb: info.Verb, resource: path.Join(info.Resource, info.Subresource), name: info.Name, path: r.URL.Path, query: r.URL.RawQuery}
	reads := c.verb == "list" || c.verb == "watch"
	if reads && p.namespace != "" && info.Namespace == "" && !slices.Contains([]string{"namespaces", "ingressclasses"}, info.Resource) && info.APIGroup != "config.openshift.io" {
		r.URL.Path = path.Join(path.Dir(r.URL.Path), "namespaces", p.namespace, info.Resource)
	}
	if reads {
		r.Header.Set("Accept", "application/json")
		r.Header.Del("Accept-Encoding")
	}
	var choose func(call) injection
	p.locked(func() { choose = p.choose })
	var injected injection
	if choose != nil {
		injected = choose(c)
	}
	if c.verb == "watch" && injected.code == 0 {
		p.relayWatch(w, r, c)
		return
	}

	recorded := p.forward(c, r, injected)
	body := recorded.Body.Bytes()
	if c.verb == "list" && recorded.Code == http.StatusOK && p.hidesAny() {
		body = p.filterList(body)
	}
	w.Header().Set("Content-Type", recorded.Header().Get("Content-Type"))
	w.WriteHeader(recorded.Code)
	_, _ = w.Write(body)
}

// forward sends a call to the API server, injects an error, or does both, and records the call.
func (p *apiProxy) forward(c call, r *http.Request, injected injection) *httptest.ResponseRecorder {
	p.forwarding.RLock()
	defer p.forwarding.RUnlock()
	recorded := httptest.NewRecorder()
	if injected.code == 0 || injected.applied {
		p.upstream.ServeHTTP(recorded, r)
	}
	if injected.code != 0 {
		recorded = httptest.NewRecorder()
		recorded.Header().Set("Content-Type", "application/json")
		recorded.WriteHeader(injected.code)
		recorded.Body.WriteString(statusJSON(injected.code))
	}
	c.code = recorded.Code
	p.locked(func() { p.calls = append(p.calls, c) })
	return recorded
}

func statusJSON(code int) string {
	reason := map[int]metav1.StatusReason{403: "Forbidden", 409: "Conflict", 410: "Expired", 429: "TooManyRequests", 500: "InternalError", 503: "ServiceUnavailable", 504: "Timeout"}[code]
	return fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"reason":%q,"message":"injected fault"}`, code, reason)
}

// hidesAny reports whether objects have to be decoded to be filtered, which is slow for large ones.
func (p *apiProxy) hidesAny() (hides bool) {
	p.locked(func() { hides = len(p.hidden) > 0 })
	return hides
}

func (p *apiProxy) isHidden(object json.RawMessage) (hidden bool) {
	var meta metav1.PartialObjectMetadata
	if json.Unmarshal(object, &meta) == nil {
		p.locked(func() { hidden = p.hidden[meta.Name] })
	}
	return hidden
}

func (p *apiProxy) filterList(body []byte) []byte {
	var list struct {
		metav1.TypeMeta
		Metadata json.RawMessage   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if json.Unmarshal(body, &list) != nil {
		return body
	}
	list.Items = slices.DeleteFunc(list.Items, p.isHidden)
	body, _ = json.Marshal(list)
	return body
}

func (p *apiProxy) relayWatch(w http.ResponseWriter, r *http.Request, c call) {
	// Under one lock, so that hide ends every watch that a test has seen.
	var watches context.Context
	p.locked(func() { watches, p.calls = p.watches, append(p.calls, c) })
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(watches, cancel)()
	out := r.Clone(ctx)
	out.RequestURI = ""
	out.URL.Scheme, out.URL.Host = p.target.Scheme, p.target.Host
	response, err := p.upstream.Transport.RoundTrip(out)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer response.Body.Close()
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(response.StatusCode)
	if response.StatusCode != http.StatusOK {
		_, _ = io.Copy(w, response.Body)
		return
	}
	// Each event is one line.
	for events := bufio.NewReader(response.Body); ; {
		w.(http.Flusher).Flush()
		line, err := events.ReadBytes('\n')
		if err != nil {
			break
		}
		var gate chan struct{}
		if p.locked(func() { gate = p.frozen[c.resource] }); gate != nil {
			select {
			case <-gate:
			case <-ctx.Done():
			}
		}
		var event struct {
			Object json.RawMessage `json:"object"`
		}
		if !p.hidesAny() || json.Unmarshal(line, &event) != nil || !p.isHidden(event.Object) {
			_, _ = w.Write(line)
		}
	}
	if watches.Err() != nil {
		fmt.Fprintf(w, `{"type":"ERROR","object":%s}`, statusJSON(http.StatusGone))
	}
}
