package test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// console is someone's account on a machine that has the program, and no kubeconfig.
type console struct {
	*logins
	home, caFile string
	env          []string
}

func (l *logins) newConsole() *console {
	c := &console{logins: l, home: l.t.TempDir()}
	c.caFile = c.write("ca.pem", string(l.router.Certificate), 0o600)
	check(l.t, os.Symlink(must(filepath.Abs(must(exec.LookPath(l.program))(l.t)))(l.t), filepath.Join(c.home, "workspace-routing")))
	c.env = []string{asProgram + "=1", "HOME=" + c.home, "PATH=" + c.home + ":" + os.Getenv("PATH")}
	return c
}

// consoleOf has a person logged in.
func (l *logins) consoleOf(who mockoidc.User) *console {
	l.t.Helper()
	c := l.newConsole()
	login := c.begin("auth", "login", "--no-browser", "--ca-file", c.caFile, l.loginURL)
	fmt.Fprintln(login.in, c.codeFor(login, who))
	login.succeeds()
	return c
}

func (c *console) write(name, text string, mode os.FileMode) string {
	path := filepath.Join(c.home, name)
	check(c.t, os.WriteFile(path, []byte(text), mode))
	return path
}

func (c *console) credentialFile() string {
	folder := ".config"
	if runtime.GOOS == "darwin" {
		folder = "Library/Application Support"
	}
	return filepath.Join(c.home, folder, "workspace-routing", "credential.json")
}

// transcript is output that may be read while it grows.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(data)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// consoleJob is a command that has been started.
type consoleJob struct {
	t         *testing.T
	cmd       *exec.Cmd
	in        io.WriteCloser
	out, errs transcript
	ended     atomic.Bool
}

func (c *console) begin(args ...string) *consoleJob { return c.beginTool(c.program, args...) }

func (c *console) beginTool(name string, args ...string) *consoleJob {
	c.t.Helper()
	j := &consoleJob{t: c.t, cmd: exec.CommandContext(c.t.Context(), name, args...)}
	j.cmd.Env, j.cmd.Stdout, j.cmd.Stderr, j.in = c.env, &j.out, &j.errs, must(j.cmd.StdinPipe())(c.t)
	check(c.t, j.cmd.Start())
	go func() {
		_ = j.cmd.Wait()
		j.ended.Store(true)
	}()
	return j
}

func (j *consoleJob) exitCode() int {
	j.t.Helper()
	eventually(j.t, fmt.Sprint(j.cmd.Args, " has ended"), j.ended.Load)
	return j.cmd.ProcessState.ExitCode()
}

// succeeds returns the standard output.
func (j *consoleJob) succeeds() string {
	j.t.Helper()
	if code := j.exitCode(); code != 0 {
		j.t.Fatalf("%q ended with status %d:\n%.2000s\n%s", j.cmd.Args, code, &j.out, &j.errs)
	}
	return j.out.String()
}

func (j *consoleJob) fails(parts ...string) {
	j.t.Helper()
	equal(j.t, fmt.Sprint("the status of ", j.cmd.Args), j.exitCode(), 1)
	contains(j.t, j.errs.String(), parts...)
}

// tells waits for a pattern on standard error, and returns what its group matches.
func (j *consoleJob) tells(pattern string) string {
	j.t.Helper()
	expression := regexp.MustCompile(pattern)
	eventually(j.t, "it says "+pattern, func() bool { return j.ended.Load() || expression.MatchString(j.errs.String()) })
	found := expression.FindStringSubmatch(j.errs.String())
	if found == nil {
		j.t.Fatalf("%q ended without saying %s:\n%s", j.cmd.Args, pattern, &j.errs)
	}
	return found[len(found)-1]
}

func (c *console) token(address string) string {
	c.t.Helper()
	return strings.TrimSpace(c.begin("token", address).succeeds())
}

// listen brings an endpoint to a free port.
func (c *console) listen(address string) (job *consoleJob, local string) {
	c.t.Helper()
	job = c.begin("connect", "--listen", "127.0.0.1:0", address)
	return job, job.tells(`Listening on (\S+) for`)
}

// approve plays the person who opens the address that auth login gives, and presses its button.
func (c *console) approve(address string, who mockoidc.User) response {
	c.t.Helper()
	browser := c.browser()
	question := c.open(browser, address, who)
	form := regexp.MustCompile(`method="post" action="([^"]*)"`).FindStringSubmatch(question.body)
	if form == nil {
		return question
	}
	return send(browser, http.MethodPost, c.loginURL+html.UnescapeString(form[1]), "Accept", "text/html", "Sec-Fetch-Site", "same-origin")
}

func (c *console) codeFor(login *consoleJob, who mockoidc.User) string {
	c.t.Helper()
	page := c.approve(login.tells(`on any machine:\s+(\S+)\s`), who)
	contains(c.t, page.body, "Paste this code", "<code>")
	return regexp.MustCompile(`<code>(.*?)</code>`).FindStringSubmatch(page.body)[1]
}

// agentConsole is a pod with a projected token. It returns the name by which a routing lets it in.
func (l *logins) agentConsole() (_ *console, name string) {
	name, token := l.accountWithToken("agent")
	c := l.newConsole()
	c.env = append(c.env, "WORKSPACE_ROUTING_CA_FILE="+c.caFile, "WORKSPACE_ROUTING_TOKEN_FILE="+c.write("token", token, 0o600))
	return c, name
}

func TestLoggingInAtATerminal(t *testing.T) {
	l := beginLogins(t, "ingress")
	ide := l.workspace("shop", "{owner: ana@example.com, groups: [team]}")["ide"]
	c := l.newConsole()
	c.begin("auth", "status").fails("not logged in")
	c.begin("token", ide).fails("not logged in", "auth login")
	c.begin("auth", "login").fails("name the login service")
	c.begin("auth", "login", l.loginURL).fails("--ca-file")
	c.begin("auth", "login", "--ca-file", c.caFile, ide).fails("is not a login service")

	// Through loopback, with the host as people type it.
	browser := c.write("browser", "#!/bin/sh\nprintf %s \"$1\" >\"$HOME/opening\" && mv \"$HOME/opening\" \"$HOME/opened\"\n", 0o700)
	c.env = append(c.env, "BROWSER="+browser)
	login := c.begin("auth", "login", "--ca-file", c.caFile, strings.TrimPrefix(l.loginURL, "https://")+"/")
	var opened []byte
	eventually(t, "the browser is opened", func() bool {
		opened, _ = os.ReadFile(filepath.Join(c.home, "opened"))
		return opened != nil
	})
	loopback := "http://127.0.0.1:" + must(url.Parse(string(opened)))(t).Query().Get(access.ParamPort)
	equal(t, "another page's call to the port", fetch(l.httpClient(), loopback+"/?code=x&state=x").code, http.StatusBadRequest)
	known := l.browser()
	l.open(known, string(opened), person("ana"))
	equal(t, "a workspace's form in place of the button", send(known, http.MethodPost, string(opened), "Origin", ide, "Sec-Fetch-Site", "same-site").code, http.StatusForbidden)
	contains(t, c.approve(string(opened), person("ana")).body, "Your terminal is logged in")
	contains(t, login.succeeds(), "Logged in at "+l.loginURL+" as ana@example.com")
	file := c.credentialFile()
	equal(t, "modes", []os.FileMode{must(os.Stat(file))(t).Mode().Perm(), must(os.Stat(filepath.Dir(file)))(t).Mode().Perm()}, []os.FileMode{0o600, 0o700})
	contains(t, c.begin("auth", "status").succeeds(), "as ana@example.com, until")
	equal(t, "the user", appSaw(t, fetch(l.httpClient(), ide, access.TokenHeader, c.token(ide))).Header.Get("X-Forwarded-User"), "ana@example.com")

	// Nothing goes to another login service, though its certificate is trusted.
	var strays atomic.Int32
	l.apply("other", "routingClass: basic", endpoints(web))
	other := l.await("other", ready).Status.MainURL
	l.back("other", serveOnLoopback(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/up" {
			strays.Add(1)
		}
	})))
	awaitCode(t, l.httpClient(), other+"/up", http.StatusOK)
	c.begin("token", "--login-url", other, ide).fails("you are not logged in at " + other)
	c.begin("token", other+access.OpenPath+"a/shop").fails("no access")
	c.begin("token", other).fails("no access")
	equal(t, "requests to the other host", strays.Load(), 0)

	// With no browser to open, it asks for a code. The login service and its CA are those of the last time.
	c.env = append(c.env, "BROWSER="+filepath.Join(c.home, "missing"))
	first, second := c.begin("auth", "login"), c.begin("auth", "login", "--no-browser")
	code := c.codeFor(first, person("cy", "team"))
	fmt.Fprintln(second.in, code)
	second.fails("for another run of auth login")
	contains(t, c.begin("auth", "status").succeeds(), "as ana@example.com")
	fmt.Fprint(first.in, " "+code[:80]+" "+code[80:]+" \r\n")
	contains(t, first.succeeds(), "as cy@example.com")
	equal(t, "a member of a group", appSaw(t, fetch(l.httpClient(), ide, access.TokenHeader, c.token(ide))).Header.Get("X-Forwarded-User"), "cy@example.com")
	empty := c.begin("auth", "login", "--no-browser")
	check(t, empty.in.Close())
	empty.fails("no code was pasted")
	interrupted := c.begin("auth", "login", "--no-browser")
	interrupted.tells("paste the code")
	check(t, interrupted.cmd.Process.Signal(os.Interrupt))
	interrupted.fails("no code was pasted")

	l.addKey("2.pem")
	c.begin("auth", "status").succeeds()
	check(t, os.Remove(filepath.Join(l.keys, "1.pem")))
	c.begin("auth", "status").fails("does not work now", "auth login")

	equal(t, "logging out twice", c.begin("auth", "logout").succeeds()+c.begin("auth", "logout").succeeds(), "Logged out.\nYou were not logged in.\n")
	equal(t, "files left", len(must(os.ReadDir(filepath.Dir(file)))(t)), 0)
	contains(t, l.log(), `msg="Login at a terminal" user=ana@example.com`, "reason=invalid_grant")
	equal(t, "codes and tokens in the log", strings.Count(l.log(), "eyJ"), 0)
}
