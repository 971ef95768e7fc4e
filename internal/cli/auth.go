package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/cli/browser"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/workspace-routing/workspace-routing/internal/cli/client"
)

// These variables let a pod or a CI job configure all commands at once.
const (
	envLoginURL  = "WORKSPACE_ROUTING_LOGIN_URL"
	envTokenFile = "WORKSPACE_ROUTING_TOKEN_FILE"
	envCAFile    = "WORKSPACE_ROUTING_CA_FILE"
)

func optionsFromEnvironment() *client.Options {
	return &client.Options{LoginURL: os.Getenv(envLoginURL), TokenFile: os.Getenv(envTokenFile), CAFile: os.Getenv(envCAFile)}
}

func caFileFlag(cmd *cobra.Command, options *client.Options) {
	cmd.Flags().StringVar(&options.CAFile, "ca-file", options.CAFile, "PEM certificates to trust besides the system's (or set "+envCAFile+")")
}

// withClient adds the flags for authentication to a command, and runs the command with a client for the login service.
func withClient(cmd *cobra.Command, run func(c *client.Client, args []string) error) *cobra.Command {
	options := optionsFromEnvironment()
	cmd.Flags().StringVar(&options.TokenFile, "token-file", options.TokenFile, "a ServiceAccount's token, in place of the login (or set "+envTokenFile+")")
	cmd.Flags().StringVar(&options.LoginURL, "login-url", options.LoginURL, "the login service, if the token has several audiences (or set "+envLoginURL+")")
	caFileFlag(cmd, options)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		c, err := client.New(*options)
		if err != nil {
			return err
		}
		return run(c, args)
	}
	return cmd
}

func authCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "auth", Short: "Log in to your workspaces at this terminal", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(authLoginCommand(),
		&cobra.Command{Use: "status", Short: "Say who is logged in, where, and until when", Args: cobra.NoArgs, RunE: authStatus},
		authLogoutCommand())
	return cmd
}

func authLoginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "login [URL]", Short: "Log in through a browser, at the login service with that URL or else at the last one", Args: cobra.MaximumNArgs(1),
		Example: "  workspace-routing auth login https://login.example.com",
	}
	options := optionsFromEnvironment()
	caFileFlag(cmd, options)
	noBrowser := cmd.Flags().Bool("no-browser", false, "use a browser on another machine, and paste its code")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			options.LoginURL = args[0]
		}
		ctx := cmd.Context()
		login, err := client.NewLogin(ctx, *options)
		if err != nil {
			return err
		}
		var credential client.Credential
		if !*noBrowser {
			credential, err = login.ByLoopback(ctx, func(address string) error {
				cmd.PrintErrf("Opening your browser at:\n\n  %s\n\nIf it is on another machine, run this again with --no-browser.\n", address)
				return openBrowser(ctx, address)
			})
		}
		if *noBrowser || errors.Is(err, client.ErrNoBrowser) {
			if err != nil {
				cmd.PrintErrln("This machine has no browser to open.")
			}
			cmd.PrintErrf("Open this in a browser on any machine:\n\n  %s\n\nThen paste the code that it shows, and press Enter: ", login.URL())
			credential, err = redeemPasted(cmd, login)
		}
		if err == nil {
			err = printCredential(cmd, credential)
		}
		return err
	}
	return cmd
}

func redeemPasted(cmd *cobra.Command, login *client.Login) (client.Credential, error) {
	code, err := readSecret(cmd.Context(), cmd.InOrStdin())
	cmd.PrintErrln()
	if strings.TrimSpace(code) == "" {
		return client.Credential{}, errors.Join(errors.New("no code was pasted"), err)
	}
	return login.Redeem(cmd.Context(), code)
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

func printCredential(cmd *cobra.Command, c client.Credential) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "Logged in at %s as %s, until %s.\n", c.LoginURL, client.Printable(c.User), formatTime(c.Expiry))
	return err
}

func formatTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04 MST") }

// authStatus also tries the credential, because the login service's key or session lifetime may have changed.
func authStatus(cmd *cobra.Command, _ []string) error {
	stored, err := client.Load()
	if err != nil {
		return err
	}
	c, err := client.New(client.Options{CAFile: os.Getenv(envCAFile)})
	if err == nil {
		_, err = c.Workspaces(cmd.Context(), "", 1)
	}
	if err != nil {
		return fmt.Errorf("there is a credential for %s, but it does not work now: %w", client.Printable(stored.User), err)
	}
	return printCredential(cmd, stored)
}

func authLogoutCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "logout", Short: "End this terminal's credential at the login service, and delete it", Args: cobra.NoArgs}
	options := optionsFromEnvironment()
	caFileFlag(cmd, options)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		message, err := logOut(cmd.Context(), options.CAFile)
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), message)
		}
		return err
	}
	return cmd
}

// logOut deletes the credential even if the login service cannot end it, so that a person can always clear a shared machine.
func logOut(ctx context.Context, caFile string) (message string, _ error) {
	stored, revokeErr := client.Load()
	if errors.Is(revokeErr, client.ErrNotLoggedIn) {
		return "You were not logged in.", nil
	}
	until := "it expires"
	if revokeErr == nil {
		revokeErr, until = stored.Revoke(ctx, caFile), formatTime(stored.Expiry)
	}
	notEnded := "it has not been ended at the login service, so a copy of it would work until " + until
	switch err := client.Forget(); {
	case err != nil && revokeErr == nil:
		return "", fmt.Errorf("the credential no longer works, but its file could not be deleted: %w", err)
	case err != nil:
		return "", fmt.Errorf("you are still logged in: the credential has been neither ended nor deleted: %w", errors.Join(revokeErr, err))
	case errors.Is(revokeErr, client.ErrCannotRevoke):
		// This is all that logging out did with such a service before, so it must not make scripts fail.
		return fmt.Sprintf("The credential is deleted from this machine, but %s: %v.", notEnded, revokeErr), nil
	case revokeErr != nil:
		return "", fmt.Errorf("the credential is deleted from this machine, but %s: %w", notEnded, revokeErr)
	}
	return "Logged out.", nil
}
