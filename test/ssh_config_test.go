package test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// beginAtTerminal starts a program on a terminal of its own. All that the terminal shows is in the job's errs.
func (c *console) beginAtTerminal(name string, args ...string) *consoleJob {
	c.t.Helper()
	j := &consoleJob{t: c.t, cmd: exec.CommandContext(c.t.Context(), name, args...)}
	j.cmd.Env = c.env
	terminal := must(pty.Start(j.cmd))(c.t)
	c.t.Cleanup(func() { terminal.Close() })
	j.in = terminal
	go func() {
		// This ends with an error once no process has the terminal open.
		_, _ = io.Copy(&j.errs, terminal)
		_ = j.cmd.Wait()
		j.ended.Store(true)
	}()
	return j
}

// expireLogin makes the default login look expired.
func (c *console) expireLogin() {
	text := regexp.MustCompile(`"expiry":"\d{4}`).ReplaceAll(must(os.ReadFile(c.credentialFile()))(c.t), []byte(`"expiry":"2001`))
	check(c.t, os.WriteFile(c.credentialFile(), text, 0o600))
}

// sshWorkspace serves the console's own sshd as the workspace "shop", and returns its host name.
func (c *console) sshWorkspace() (host, account string) {
	port, account := c.startSSHD()
	c.apply("shop", owner, endpoints(tcpEndpoint("db", c.appPort), tcpEndpoint("ssh", port)))
	c.playKubelet("shop", map[string]string{"ssh": overHTTPS(urls(c.await("shop", ready))["ssh"])})
	return "shop." + c.namespace + "." + access.SSHDomain(c.loginURL), account
}

// writeSSHConfig gives the console a config of its user's own. ssh finds the home directory without HOME, so commands have to name the file.
func (c *console) writeSSHConfig(more string) (path, text string) {
	check(c.t, os.MkdirAll(filepath.Join(c.home, ".ssh"), 0o700))
	text = fmt.Sprintf("Host *\n  ProxyCommand false\n  IdentityFile %s/key\n  UserKnownHostsFile %[1]s/known_hosts\n  BatchMode yes\n%s", c.home, more)
	return c.write(".ssh/config", text, 0o600), text
}

func (c *console) trustHostKey(host, keyFile string) {
	c.write("known_hosts", host+" "+string(must(os.ReadFile(keyFile+".pub"))(c.t)), 0o600)
}

func TestOneBlockOfSSHConfigServesEveryTool(t *testing.T) {
	l := beginLogins(t, "ingress")
	ana := l.consoleOf(person("ana"))
	config, own := ana.writeSSHConfig("")
	ssh := func(args ...string) *consoleJob {
		return ana.beginTool("ssh", append([]string{"-F", config}, args...)...)
	}

	t.Log("the config comes before the workspace, from a program with an awkward path")
	program := filepath.Join(ana.home, `Ana's 100% "bin\ $HOME #1`)
	check(t, os.Symlink(filepath.Join(ana.home, "workspace-routing"), program))
	printed := ana.beginTool(program, "ssh-config").succeeds()
	equal(t, "blocks, and settings for host keys", []int{strings.Count(printed, "\nHost "), strings.Count(printed, "Host")}, []int{1, 1})
	ana.beginTool(program, "ssh-config", "--install").succeeds()
	host, account := ana.sshWorkspace()
	ana.beginTool(program, "ssh-config", "--install", "--user", account).succeeds()
	contains(t, navigate(l.signedIn(person("ana")), l.managePage("shop")).body, "ssh "+host, `href="vscode://vscode-remote/ssh-remote&#43;`+host+`/"`)
	contains(t, ana.begin("open", "--show", l.namespace+"/shop").succeeds(), "ssh "+host)

	t.Log("host keys are checked")
	isRefused := func(job *consoleJob, parts ...string) {
		t.Helper()
		equal(t, "ssh's status", job.exitCode(), 255)
		contains(t, job.errs.String(), parts...)
	}
	isRefused(ssh(host, "true"), "Host key verification failed")
	ana.beginTool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(ana.home, "other")).succeeds()
	ana.trustHostKey(host, filepath.Join(ana.home, "other"))
	isRefused(ssh(host, "true"), "IDENTIFICATION HAS CHANGED")
	ana.trustHostKey(host, filepath.Join(ana.home, "key"))

	t.Log("ssh, scp, rsync and git")
	there := filepath.Join(t.TempDir(), "there")
	// git checks its files with access(2), which ignores the capability of an sshd that root has started.
	check(t, os.Chmod(filepath.Join(there, "../.."), 0o755))
	equal(t, "ssh's output", ssh(host, "mkdir "+there+" && git init -q --bare -b main "+there+"/repo && echo done").succeeds(), "done\n")
	ana.env = append(ana.env, "RSYNC_RSH=ssh -F "+config, "GIT_SSH_COMMAND=ssh -F "+config, "HOST="+host, "THERE="+there)
	script := ana.beginTool("sh", "-ec", `cd
		mkdir -p tree/deep && head -c 3000000 /dev/urandom >tree/deep/data
		scp -F .ssh/config tree/deep/data $HOST:$THERE/copy && cmp tree/deep/data $THERE/copy
		rsync -r tree $HOST:$THERE && rsync -r $HOST:$THERE/tree/ synced && diff -r tree synced
		cd tree && git init -q -b main && git add . && git -c user.name=Ana -c user.email=ana@example.com commit -qm Data && git push -q $HOST:$THERE/repo main
		cd && git clone -q ssh://$HOST$THERE/repo cloned && cmp tree/deep/data cloned/deep/data`)
	equal(t, "the tools' output", script.succeeds()+script.errs.String(), "")

	t.Log("a name leads only to its own namespace")
	isRefused(ssh(strings.Replace(host, l.namespace, "other", 1), "true"), "there is no such workspace")
	isRefused(ssh(strings.Replace(host, l.namespace+".", "", 1), "true"), "NAME.NAMESPACE.")

	ana.begin("auth", "logout").succeeds()
	isRefused(ssh(host, "true"), "you are not logged in at "+l.loginURL)
	contains(t, ana.begin("ssh-config", "--remove").succeeds(), "Removed")
	equal(t, "the user's config", string(must(os.ReadFile(config))(t)), own)
	equal(t, "files in .ssh", len(must(os.ReadDir(filepath.Dir(config)))(t)), 1)
}

func TestAnEndedLoginIsRenewedForAPerson(t *testing.T) {
	l := beginLogins(t, "ingress")
	ana := l.consoleOf(person("ana"))
	host, account := ana.sshWorkspace()
	config, _ := ana.writeSSHConfig("")
	ana.trustHostKey(host, filepath.Join(ana.home, "key"))
	ana.begin("ssh-config", "--install", "--user", account).succeeds()
	ana.env = append(ana.env, "BROWSER=true")
	inBrowser := func(job *consoleJob, who mockoidc.User) {
		t.Helper()
		contains(t, ana.approve(job.tells(`Opening your browser at:\s+(\S+)\s`), who).body, "Your terminal is logged in")
	}
	shows := func(job *consoleJob, parts ...string) {
		t.Helper()
		job.succeeds()
		contains(t, job.errs.String(), parts...)
	}

	t.Log("scripts")
	ana.expireLogin()
	ana.begin("token", l.namespace+"/shop", "ssh").fails("has expired", "auth login "+l.loginURL)
	for _, command := range []string{"CI=true workspace-routing open", "workspace-routing open 2>&1 | cat; exit 1", "workspace-routing auth status"} {
		ana.beginAtTerminal("sh", "-c", command).fails("has expired")
	}
	scripted := ana.beginTool("ssh", "-F", config, host, "true")
	equal(t, "ssh's status", scripted.exitCode(), 255)
	contains(t, scripted.errs.String(), "has expired")

	t.Log("two runs of ssh share one login")
	first := ana.beginAtTerminal("ssh", "-F", config, host, "echo one-$((1+1))")
	first.tells("Opening your browser")
	second := ana.beginAtTerminal("ssh", "-F", config, host, "echo two-$((1+1))")
	second.tells("another command has started")
	inBrowser(first, person("ana"))
	shows(first, "has ended", "Logged in at "+l.loginURL, "one-2")
	shows(second, "two-2")

	t.Log("with ControlPersist, ssh hides the command's errors")
	ana.expireLogin()
	sockets := must(os.MkdirTemp("", "ssh"))(t) // A socket's path has to be short.
	t.Cleanup(func() { os.RemoveAll(sockets) })
	shared := ana.beginAtTerminal("ssh", "-F", config, "-oControlMaster=auto", "-oControlPersist=1", "-oControlPath="+sockets+"/s", host, "echo three-$((1+1))")
	inBrowser(shared, person("ana"))
	shows(shared, "three-2")

	t.Log("with no browser, the code comes from the terminal and the input stays the command's")
	ended := must(os.ReadFile(ana.credentialFile()))(t)
	ana.begin("auth", "logout").succeeds()
	check(t, os.WriteFile(ana.credentialFile(), ended, 0o600))
	eventually(t, "the login service refuses the credential", func() bool { return ana.begin("auth", "status").exitCode() != 0 })
	ana.env = append(ana.env, "BROWSER="+filepath.Join(ana.home, "missing"))
	pasted := ana.beginAtTerminal("sh", "-c", "echo four | ssh -F "+config+" "+host+" tr a-z A-Z")
	fmt.Fprint(pasted.in, ana.codeFor(pasted, person("ana"))+"\r")
	shows(pasted, "FOUR")
}
