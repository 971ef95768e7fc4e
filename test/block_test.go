package test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

const blockedTitle = "Your access is blocked"

// heldAccess is a session or a token at one endpoint, with a WebSocket that it has opened. It keeps a copy of the cookies, as a
// thief would, so it does not matter whether a refusal deletes them.
type heldAccess struct {
	url    string
	header http.Header
	socket *websocket.Conn
}

func (l *logins) holdSession(browser *http.Client, address string) heldAccess {
	l.t.Helper()
	request := http.Request{Header: http.Header{}}
	for _, cookie := range browser.Jar.Cookies(must(url.Parse(address))(l.t)) {
		request.AddCookie(cookie)
	}
	return l.hold(address, request.Header)
}

func (l *logins) holdToken(token, address string) heldAccess {
	l.t.Helper()
	return l.hold(address, http.Header{access.TokenHeader: {token}})
}

func (l *logins) hold(address string, header http.Header) heldAccess {
	l.t.Helper()
	held := heldAccess{address, header, must(dial(l.t, l.httpClient(), address, header))(l.t)}
	l.expectKept(map[string]heldAccess{"new access to " + address: held})
	return held
}

// use asks for no page, so a lost session is not replaced by a new login.
func (l *logins) use(held heldAccess) response {
	request := must(http.NewRequestWithContext(l.t.Context(), http.MethodGet, held.url, nil))(l.t)
	request.Header = held.header.Clone()
	return do(l.httpClient(), request)
}

func (l *logins) expectKept(all map[string]heldAccess) {
	l.t.Helper()
	for what, held := range all {
		equal(l.t, "the status for "+what, l.use(held).code, http.StatusOK)
		equal(l.t, "the WebSocket of "+what+" echoes", echoes(l.t, held.socket), true)
	}
}

// expectRefused does not wait for the refusal, because the command has reported that it is in force.
func (l *logins) expectRefused(all map[string]heldAccess, code int, parts ...string) {
	l.t.Helper()
	for what, held := range all {
		isRefused(l.t, what, l.use(held), code, parts...)
		eventually(l.t, "the WebSocket of "+what+" has ended", func() bool { return !echoes(l.t, held.socket) })
	}
}

// The provider is asked nothing during a session, so to us a person who is disabled there looks like Ana does here.
// Nothing plays the kubelet until a sidecar is restarted.
func TestABlockEndsAllOfAPersonsAccessAndNobodyElses(t *testing.T) {
	startFirst(t)
	l := beginLoginsWithLinks(t)
	ana := person("ana", "team")
	pod, agent := l.agentConsole()
	shop := l.workspace("shop", fmt.Sprintf("{owner: ana@example.com, users: [bo@example.com, %q]}", agent))
	echoPort, _ := startTCPEcho(t)
	l.apply("lab", "access: {owner: cy@example.com, groups: [team]}",
		endpoints(fmt.Sprintf("{name: ide, targetPort: %d, secure: true}", l.appPort), tcpEndpoint("echo", echoPort)))
	lab := urls(l.await("lab", ready))
	l.playKubelet("lab", map[string]string{"ide": lab["ide"], "echo": overHTTPS(lab["echo"])})
	l.apply("unconcerned", "access: {owner: cy@example.com}", endpoints(secure))

	sessionOf := func(name, address string, groups ...string) heldAccess {
		t.Helper()
		browser := l.signedIn(person(name, groups...))
		appSaw(t, l.awaitEntry(browser, address))
		return l.holdSession(browser, address)
	}
	browser, terminal := l.signedIn(ana), l.consoleOf(ana)
	anas := map[string]heldAccess{}
	for where, address := range map[string]string{"as the owner": shop["ide"], "through a group": lab["ide"]} {
		appSaw(t, l.awaitEntry(browser, address))
		anas["a session "+where], anas["a token "+where] = l.holdSession(browser, address), l.holdToken(terminal.token(address), address)
	}
	tunnel := terminal.begin("connect", lab["echo"])
	fmt.Fprint(tunnel.in, "hello")
	eventually(t, "the tunnel echoes", func() bool { return tunnel.out.String() == "hello" })

	makeLink := func(from *console) (link string, held heldAccess) {
		t.Helper()
		link, holder := strings.TrimSpace(from.begin("share", l.namespace+"/shop", "preview", "--link").succeeds()), l.browser()
		appSaw(t, l.awaitEntry(holder, link))
		return link, l.holdSession(holder, shop["preview"])
	}
	link, holder := makeLink(terminal)
	l.createShare("anas", "shop", "endpoint: ide, users: [eve@example.com]")
	l.createShare("cys", "lab", "endpoint: ide, users: [fay@example.com]")
	webhook := strings.TrimSpace(terminal.begin("share", l.namespace+"/shop", "preview", "--link", "--path", "/socket").succeeds())
	awaitCode(t, l.httpClient(), webhook, http.StatusOK)
	guests := map[string]heldAccess{"her link's holder": holder, "her webhook": l.hold(webhook, http.Header{}), "her guest": sessionOf("eve", shop["ide"])}
	agents := map[string]heldAccess{"the ServiceAccount": l.holdToken(pod.token(shop["ide"]), shop["ide"])}
	others := map[string]heldAccess{
		"a member of her workspace": sessionOf("bo", shop["ide"]), "a member of her group": sessionOf("di", lab["ide"], "team"), "another owner's guest": sessionOf("fay", lab["ide"]),
	}
	sharesAreGone := func() {
		t.Helper()
		l.expectRefused(guests, http.StatusForbidden)
		eventually(t, "only the other owner's share is left", func() bool { shares := l.allShares(); return len(shares) == 1 && shares[0].Name == "cys" })
		eventually(t, "the link opens nothing", func() bool { return navigate(l.browser(), link).code != http.StatusOK })
	}

	t.Log("the block")
	output := l.admin("block Ana@Example.com", 0, "confirmed: 2 of 2.", l.namespace+"/shop", l.namespace+"/lab")
	equal(t, "mentions of a workspace that she could never open", strings.Count(output, "unconcerned"), 0)
	isOut := func() {
		t.Helper()
		l.expectRefused(anas, http.StatusForbidden, blockedTitle)
		eventually(t, "her pages say why", func() bool {
			return strings.Contains(navigate(browser, l.loginURL).body, blockedTitle) && strings.Contains(l.open(l.browser(), lab["ide"], ana).body, blockedTitle)
		})
		terminal.begin("token", lab["ide"]).fails("blocked")
		l.expectKept(others)
	}
	isOut()
	tunnel.fails("the tunnel was closed")
	sharesAreGone()
	l.expectKept(agents)
	isRefused(t, "her open tab", navigate(browser, shop["ide"]), http.StatusForbidden, blockedTitle)
	terminal.begin("connect", lab["echo"]).fails("blocked")
	terminal.begin("share", l.namespace+"/shop", "preview", "--link").fails("blocked")
	contains(t, l.submit(browser, l.managePage("shop"), "do", "link", "target", "preview").body, blockedTitle)
	l.createShare("by-hand", "shop", "endpoint: ide, users: [eve@example.com]")
	l.awaitShareGone("by-hand")
	l.admin("block --list", 0, "Ana@Example.com  blocked", "2 of 2")
	contains(t, l.controller.Log(), "msg=Block user=Ana@Example.com")
	contains(t, l.sidecarLog.String(), `msg="Session refused" user=ana@example.com`, `msg="Token refused" user=ana@example.com`, "An admin has blocked")
	contains(t, l.log(), "msg=Refusal user=ana@example.com", `msg="Token refused" user=ana@example.com`, "reason=blocked")

	t.Log("an invalid ConfigMap neither lifts a block nor holds up another")
	l.configure(settings{"no_such_key": "x"})
	eventually(t, "the controller has seen it", func() bool { return strings.Contains(l.controller.Log(), "no_such_key") })
	l.admin("block "+agent, 0, "confirmed: 2 of 2.")
	l.expectRefused(agents, http.StatusForbidden, blockedTitle)
	eventually(t, "the ServiceAccount gets no token", func() bool { return pod.begin("token", shop["ide"]).exitCode() == 1 })
	isOut()
	delete(l.data, "cluster.routing.no_such_key")
	l.configure()

	t.Log("restarts")
	l.staysQuiet()
	l.restartWith(nil)
	isOut()
	l.playKubelet("lab", nil)
	// The controller does not know of this sidecar, so the block has to be in the Secret.
	restarted := fmt.Sprint("http://127.0.0.1:", l.startSidecar(l.mounts["lab"]))
	statusAtRestarted := func(held heldAccess) int {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, restarted, nil))(t)
		request.Host, request.Header = strings.TrimPrefix(held.url, "https://"), held.header
		return do(http.DefaultClient, request).code
	}
	equal(t, "her and a member of her group at a restarted sidecar",
		[]int{statusAtRestarted(anas["a session through a group"]), statusAtRestarted(others["a member of her group"])}, []int{403, 200})

	t.Log("unblock")
	l.admin("unblock "+agent, 0, "confirmed: 2 of 2.")
	l.admin("unblock ana@example.com", 0, "confirmed: 2 of 2.")
	l.createShare("at-once", "shop", "endpoint: ide, users: [gus@example.com]")
	sessionOf("gus", shop["ide"])
	check(t, l.Delete(t.Context(), l.shareNamed("at-once")))
	l.expectRefused(anas, http.StatusUnauthorized)
	l.expectRefused(agents, http.StatusUnauthorized)
	sharesAreGone()
	equal(t, "her old session at the login service", fetch(browser, l.loginURL).code, http.StatusUnauthorized)
	terminal.begin("token", shop["ide"]).fails("auth login")
	contains(t, l.controller.Log(), `msg="Block lifted" user=Ana@Example.com`)

	terminal = l.consoleOf(ana)
	anew := map[string]heldAccess{
		"a new session as the owner": sessionOf("ana", shop["ide"], "team"), "a new session through a group": sessionOf("ana", lab["ide"], "team"),
		"a new token": l.holdToken(terminal.token(lab["ide"]), lab["ide"]),
	}
	l.holdToken(pod.token(shop["ide"]), shop["ide"])
	_, guests["the holder of her new link"] = makeLink(terminal)
	l.expectKept(others)

	t.Log("a second block, which is lifted before the controller has seen it")
	l.controller.Kill()
	l.admin("block ana@example.com --timeout=1s", 1, "The block is stored", "no workspace has confirmed")
	eventually(t, "the login service applies it", func() bool { return terminal.begin("token", lab["ide"]).exitCode() == 1 })
	l.admin("unblock ana@example.com --timeout=1ms", 1, "no workspace has confirmed")
	l.start()
	l.admin("unblock ana@example.com", 0, "was already unblocked", "confirmed: 2 of 2.")
	l.expectRefused(anew, http.StatusUnauthorized)
	sharesAreGone()
	l.expectKept(others)
}

func TestABlockReportsTheWorkspacesThatHaveNotConfirmed(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper)
	const team = "access: {owner: cy@example.com, groups: [team]}"
	w.apply("no-pod", team, endpoints(secure))
	w.apply("unreachable", team, endpoints(secure))
	w.await("no-pod", ready)
	w.await("unreachable", ready)
	_, closed := freeAddress(t)
	w.back("unreachable", closed)
	w.until("unreachable", "knows that its pod does not answer", func(r *routing) bool {
		return strings.Contains(fmt.Sprint(r.Status.Conditions), v1alpha1.ReasonPodUnreachable)
	})
	w.admin("block dropped@example.com", 1, "confirmed: 1 of 2.", "Delayed (1)", "within two minutes", w.namespace+"/unreachable  the controller cannot call",
		"Confirmed (1)\n    "+w.namespace+"/no-pod", "no workspace or share lists")

	w.api.failing(http.StatusInternalServerError, "patch secrets", "update secrets")
	w.admin("block failed@example.com", 1, "confirmed: 0 of 2.", "Failed (2)", "injected fault")
	w.api.inject(nil)
	w.kubectl("", "delete", "endpointslices", "--all")
	eventually(t, "both blocks are confirmed", func() bool { return strings.Count(w.admin("block --list", 0), "2 of 2") == 2 })
	w.admin("block failed@example.com", 0, "has already been blocked", "confirmed: 2 of 2.")
}

func TestTheLoginServiceCannotWriteBlocks(t *testing.T) {
	t.Parallel()
	w := prepare(t, kubernetes)
	(&logins{world: w}).shareSettings()
	account := &corev1.ServiceAccount{ObjectMeta: w.meta(localcluster.Name + "-login")}
	account.Namespace = localcluster.Name
	check(t, client.IgnoreAlreadyExists(w.Create(t.Context(), account)))
	login := must(client.New(must(w.As(t.Context(), account.Namespace, account.Name))(t), client.Options{Scheme: w.Scheme(), Mapper: w.RESTMapper()}))(t)
	newBlock := func(name string) *v1alpha1.WorkspaceBlock {
		return &v1alpha1.WorkspaceBlock{ObjectMeta: w.meta(name), Spec: v1alpha1.WorkspaceBlockSpec{User: name + "@example.com"}}
	}
	block := newBlock("ana")
	check(t, w.Create(t.Context(), block))
	eventually(t, "it may read blocks", func() bool {
		return login.List(t.Context(), &v1alpha1.WorkspaceBlockList{}, client.InNamespace(w.namespace)) == nil
	})
	for verb, err := range map[string]error{
		"create":        login.Create(t.Context(), newBlock("bo")),
		"update":        login.Update(t.Context(), block),
		"patch":         login.Patch(t.Context(), block, client.RawPatch(types.MergePatchType, []byte("{}"))),
		"update status": login.Status().Update(t.Context(), block),
		"delete":        login.Delete(t.Context(), block),
		"delete all":    login.DeleteAllOf(t.Context(), block, client.InNamespace(w.namespace)),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s: got %v, want a refusal", verb, err)
		}
	}
}

func TestTheManualsCommandsRestoreBlocksAndSignOuts(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper)
	w.admin("block ana@example.com", 0)
	w.admin("block bo@example.com", 0)
	w.admin("unblock bo@example.com", 0)
	w.kubectl("{apiVersion: workspacerouting.io/v1alpha1, kind: WorkspaceSignOut, metadata: {name: cy}, "+
		"spec: {user: cy@example.com, logins: [{id: a, expiresAt: '2100-01-01T00:00:00Z'}]}}", "create", "-f", "-")
	specs := func() string {
		return w.kubectl("", "get", "workspaceblocks,workspacesignouts", "-o", "jsonpath={..spec}")
	}
	before, file := specs(), filepath.Join(t.TempDir(), "backup.yaml")
	contains(t, before, "ana@example.com", "unblockedAt", "cy@example.com")

	commands := regexp.MustCompile(`(?m)^kubectl -n workspace-routing (.*) > revocations.yaml\nkubectl (.*) revocations.yaml$`).
		FindStringSubmatch(string(must(os.ReadFile("../docs/backup.md"))(t)))
	equal(t, "parts of the commands in the manual", len(commands), 3)
	check(t, os.WriteFile(file, []byte(w.kubectl("", strings.Fields(commands[1])...)), 0o600))
	w.kubectl("", "delete", "workspaceblocks,workspacesignouts", "--all")
	w.kubectl("", append(strings.Fields(commands[2]), file)...)
	equal(t, "the restored specs", specs(), before)

	w.apply("shop", "access: {owner: cy@example.com, users: [ana@example.com, bo@example.com]}", endpoints(secure))
	w.awaitPolicy("bo@example.com", true)
	w.awaitPolicy("ana@example.com", false)
	w.admin("block ana@example.com", 0, "has already been blocked")
}
