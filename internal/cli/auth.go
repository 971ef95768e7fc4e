package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/cli/client"
)

func authCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "auth", Short: "Log in to your workspaces at this terminal", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(authLoginCommand(), authStatusCommand(), authSwitchCommand(), authLogoutCommand())
	return cmd
}

// withLoginURL runs a command whose argument, if it has one, is a login service's URL.
func withLoginURL(cmd *cobra.Command, options *client.Options, run func() error) *cobra.Command {
	// These commands are about stored logins, and not about a ServiceAccount.
	options.TokenFile = ""
	cmd.ValidArgsFunction = completeLoginURLs
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 {
			options.LoginURL = args[0]
		}
		return run()
	}
	return cmd
}

func authLoginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "login [URL]", Short: "Log in through a browser, and make that login service the default one", Args: cobra.MaximumNArgs(1),
		Example: "  workspace-routing auth login https://login.example.com",
	}
	options := optionsFromEnvironment()
	caFileFlag(cmd, options)
	noBrowser := cmd.Flags().Bool("no-browser", false, "use a browser on another machine, and paste its code")
	return withLoginURL(cmd, options, func() error {
		options.Notify = progressPrinter(cmd)
		login, err := client.NewLogin(cmd.Context(), *options)
		if err != nil {
			return err
		}
		credential, err := approve(cmd.Context(), login, cmd.InOrStdin(), cmd.ErrOrStderr(), !*noBrowser)
		if err != nil {
			return err
		}
		if len(client.Logins()) > 1 {
			cmd.PrintErrln("This is now your default login. Your other logins are kept: see workspace-routing auth status.")
		}
		warnOf(cmd, overriddenDefault(credential))
		return printLine(cmd, "Logged in "+describeLogin(credential))
	})
}

// overriddenDefault returns a warning if the environment makes commands use another login service than the default login's.
func overriddenDefault(c client.Credential) string {
	if chosen, err := optionsFromEnvironment().ChosenLoginURL(); err == nil && chosen != c.LoginURL {
		return fmt.Sprintf("commands still look names up at %s, which %s or %s chooses", chosen, envLoginURL, envTokenFile)
	}
	return ""
}

func describeLogin(c client.Credential) string {
	return client.Printable(fmt.Sprintf("at %s as %s, until %s.", c.LoginURL, c.User, formatTime(c.Expiry)))
}

func chosenLogin(options client.Options) (client.Credential, error) {
	loginURL, err := options.ChosenLoginURL()
	if err != nil {
		return client.Credential{}, err
	}
	return client.Load(loginURL)
}

func authStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status [URL]", Short: "Say who is logged in, where, and until when", Args: cobra.MaximumNArgs(1)}
	options := optionsFromEnvironment()
	return withLoginURL(cmd, options, func() error {
		stored, err := chosenLogin(*options)
		if err == nil {
			err = tryLogin(cmd, *options, stored)
		}
		for _, other := range client.Logins() {
			if other.LoginURL != stored.LoginURL {
				err = errors.Join(err, printLine(cmd, "Also stored: a login "+describeLogin(other)))
			}
		}
		return err
	})
}

// tryLogin uses a credential, because the login service's key or session lifetime may have changed.
func tryLogin(cmd *cobra.Command, options client.Options, stored client.Credential) error {
	c, err := client.New(cmd.Context(), options)
	if err == nil {
		_, err = c.Workspaces(cmd.Context(), "", 1)
	}
	if err != nil {
		return fmt.Errorf("there is a credential for %s, but it does not work now: %w", client.Printable(stored.User), err)
	}
	return printLine(cmd, "Logged in "+describeLogin(stored))
}

func authSwitchCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "switch URL", Short: "Make another stored login the default one, at which names are looked up", Args: cobra.ExactArgs(1)}
	options := &client.Options{}
	return withLoginURL(cmd, options, func() error {
		stored, err := chosenLogin(*options)
		if err == nil {
			err = stored.SaveAsDefault()
		}
		if err != nil {
			return err
		}
		warnOf(cmd, overriddenDefault(stored))
		return printLine(cmd, "The default is now the login "+describeLogin(stored))
	})
}

func authLogoutCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "logout [URL]", Short: "End a credential at its login service, and delete it", Args: cobra.MaximumNArgs(1)}
	options := optionsFromEnvironment()
	caFileFlag(cmd, options)
	all := cmd.Flags().Bool("all", false, "log out at every login service, and not only at the default one")
	return withLoginURL(cmd, options, func() (err error) {
		if *all && cmd.Flags().NArg() > 0 {
			return errors.New("give either a URL or --all")
		}
		loginURLs := []string{""}
		if stored := storedLoginURLs(); *all && len(stored) > 0 {
			loginURLs = stored
		} else if options.LoginURL != "" {
			if loginURLs[0], err = options.ChosenLoginURL(); err != nil {
				return err
			}
		}
		for _, loginURL := range loginURLs {
			var prefix string
			if len(loginURLs) > 1 {
				prefix = loginURL + ": "
			}
			if message, failure := logOut(cmd.Context(), loginURL, options.CAFile); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s%w", prefix, failure))
			} else {
				err = errors.Join(err, printLine(cmd, prefix+message))
			}
		}
		if left := storedLoginURLs(); len(left) > 0 {
			cmd.PrintErrln(client.Printable("This machine still has a login at " + strings.Join(left, " and ") + "; --all ends every one."))
		}
		return err
	})
}

func storedLoginURLs() (loginURLs []string) {
	for _, stored := range client.Logins() {
		loginURLs = append(loginURLs, stored.LoginURL)
	}
	return loginURLs
}

// logOut takes an empty URL for the default login. It deletes the credential even if the login service cannot end it,
// so that a person can always clear a shared machine.
func logOut(ctx context.Context, loginURL, caFile string) (message string, _ error) {
	stored, revokeErr := client.Load(loginURL)
	if errors.Is(revokeErr, client.ErrNotLoggedIn) {
		return "You were not logged in.", nil
	}
	until := "it expires"
	if revokeErr == nil {
		revokeErr, until = stored.Revoke(ctx, caFile), formatTime(stored.Expiry)
	}
	notEnded := "it has not been ended at the login service, so a copy of it would work until " + until
	switch err := client.Forget(loginURL); {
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
