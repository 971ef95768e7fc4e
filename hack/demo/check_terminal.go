package main

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// terminal runs the guide's commands in a shell.
func (w walk) terminal(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := w.logInAtTerminal(ctx); err != nil {
		return err
	}
	for command, wanted := range map[string]string{w.Commands().Token: `{"user":"` + owner + `"}`, w.Commands().Connect: "hello"} {
		shell := exec.CommandContext(ctx, "sh", "-c", w.script(command))
		var stderr strings.Builder
		shell.Stderr, shell.WaitDelay = &stderr, time.Second
		if got, err := shell.Output(); err != nil || strings.TrimSpace(string(got)) != wanted {
			return fmt.Errorf("%s\nwant %q; got %q and %s:\n%s", command, wanted, got, shell.ProcessState, &stderr)
		}
	}
	return nil
}

// script opens no browser, and leaves alone the credential of whoever runs the check.
func (w walk) script(command string) string {
	return fmt.Sprintf("%s\nexport BROWSER=true HOME=%s XDG_CONFIG_HOME=\n%s", w.Source, quote(w.cluster.Dir), command)
}

// logInAtTerminal has the owner open the address that auth login prints, and agree.
func (w walk) logInAtTerminal(ctx context.Context) (err error) {
	process, err := localcluster.Run(filepath.Join(w.cluster.Dir, "auth.log"), nil, "sh", "-c", w.script("exec "+w.Commands().LogIn))
	if err != nil {
		return err
	}
	defer process.Kill()
	defer withLog(&err, "command", process)
	printed := regexp.MustCompile(`(https://\S+)\n`)
	var match []string
	if err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		match = printed.FindStringSubmatch(process.Log())
		return match != nil, nil
	}); err != nil {
		return fmt.Errorf("auth login printed no address: %w", err)
	}
	page, err := w.owner.see(ctx, match[1], w.page("Log in at your terminal?"))
	if err == nil {
		page, err = w.owner.submit(ctx, page, nil)
	}
	if err != nil {
		return err
	}
	return want{status: http.StatusOK, from: "http://127.0.0.1:", has: []string{"Your terminal is logged in"}}.judge(page)
}
