package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/cli/browser"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/workspace-routing/workspace-routing/internal/cli/client"
)

// approve has a person complete a login in their browser or, failing that, by pasting a code.
func approve(ctx context.Context, login *client.Login, in io.Reader, out io.Writer, useBrowser bool) (client.Credential, error) {
	if useBrowser {
		credential, err := login.ByLoopback(ctx, func(address string) error {
			fmt.Fprintf(out, "Opening your browser at:\n\n  %s\n\nIf it is on another machine, run: workspace-routing auth login --no-browser %s\n", address, login.LoginURL())
			return openBrowser(ctx, address)
		})
		if !errors.Is(err, client.ErrNoBrowser) {
			return credential, err
		}
		fmt.Fprintln(out, "This machine has no browser to open.")
	}
	fmt.Fprintf(out, "Open this in a browser on any machine:\n\n  %s\n\nThen paste the code that it shows, and press Enter: ", login.URL())
	code, err := readSecret(ctx, in)
	fmt.Fprintln(out)
	if strings.TrimSpace(code) == "" {
		return client.Credential{}, errors.Join(errors.New("no code was pasted"), err)
	}
	return login.Redeem(ctx, code)
}

// isPersonThere reports whether someone reads what a command says. Its input and output tell nothing, since ssh and $(...) replace them.
func isPersonThere(cmd *cobra.Command) bool {
	// CI services set this variable, and many of them give their jobs a terminal.
	if os.Getenv("CI") != "" {
		return false
	} else if term.IsTerminal(int(os.Stderr.Fd())) {
		return true
	}
	// With ControlPersist, ssh discards the errors of its ProxyCommand. ssh then asks its own questions at the controlling terminal too.
	stderr, stderrErr := os.Stderr.Stat()
	null, nullErr := os.Stat(os.DevNull)
	if cmd.Name() != "connect" || stderrErr != nil || nullErr != nil || !os.SameFile(stderr, null) {
		return false
	}
	terminal, err := openTerminal()
	if err == nil {
		terminal.Close()
	}
	return err == nil
}

// openTerminal opens the controlling terminal. On Windows, the result is only for reading.
func openTerminal() (*os.File, error) {
	if runtime.GOOS == "windows" {
		return os.OpenFile("CONIN$", os.O_RDWR, 0)
	}
	return os.OpenFile("/dev/tty", os.O_RDWR, 0)
}

// approveAtTerminal renews a login in the middle of another command, whose standard input and output it must leave alone.
func approveAtTerminal(ctx context.Context, login *client.Login) error {
	in, out := io.Reader(strings.NewReader("")), os.Stderr
	if terminal, err := openTerminal(); err == nil {
		defer terminal.Close()
		if in = terminal; !term.IsTerminal(int(out.Fd())) {
			out = terminal
		}
	}
	fmt.Fprintf(out, "Your login at %s has ended, so you have to log in again.\n", login.LoginURL())
	credential, err := approve(ctx, login, in, out, true)
	if err == nil {
		fmt.Fprintln(out, "Logged in "+describeLogin(credential))
	}
	return err
}

// readSecret reads a line without echo. It uses raw mode, because some terminals limit a line to 1024 characters otherwise.
func readSecret(ctx context.Context, in io.Reader) (_ string, err error) {
	read := func() string {
		lines := bufio.NewScanner(in)
		lines.Scan()
		return lines.Text()
	}
	if file, isFile := in.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		before, rawErr := term.MakeRaw(int(file.Fd()))
		if rawErr != nil {
			return "", rawErr
		}
		defer func() { err = errors.Join(err, term.Restore(int(file.Fd()), before)) }()
		read = func() string {
			line, _ := term.NewTerminal(struct {
				io.Reader
				io.Writer
			}{file, io.Discard}, "").ReadPassword("")
			return line
		}
	}
	// A read cannot be cancelled, so it runs in a goroutine and a signal still ends the command at once.
	done := make(chan string, 1)
	go func() { done <- read() }()
	select {
	case line := <-done:
		return line, nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// openBrowser prefers BROWSER, which a remote editor sets to a program that opens the browser on the user's own machine.
func openBrowser(ctx context.Context, address string) error {
	if program := os.Getenv("BROWSER"); program != "" {
		return exec.CommandContext(context.WithoutCancel(ctx), program, address).Run()
	}
	browser.Stdout, browser.Stderr = io.Discard, io.Discard
	return browser.OpenURL(address)
}
