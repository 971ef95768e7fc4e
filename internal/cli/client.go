package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/cli/client"
)

// This file has what the commands that call the login service share.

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

// clientFlags adds the flags that choose the login service and the identity.
func clientFlags(cmd *cobra.Command) *client.Options {
	options := optionsFromEnvironment()
	cmd.Flags().StringVar(&options.TokenFile, "token-file", options.TokenFile, "a ServiceAccount's token, in place of the login (or set "+envTokenFile+")")
	cmd.Flags().StringVar(&options.LoginURL, "login-url", options.LoginURL, "the login service, in place of the default one or the token's audience (or set "+envLoginURL+")")
	caFileFlag(cmd, options)
	return options
}

// interactive returns the options with which a command tells the user of delays, and renews a login if a person is there.
func interactive(cmd *cobra.Command, options client.Options) client.Options {
	options.Notify = progressPrinter(cmd)
	if isPersonThere(cmd) {
		options.Approve = approveAtTerminal
	}
	return options
}

// withClient runs a command with a client for the login service. The command's arguments are a workspace and, if Args allows it, an endpoint.
func withClient(cmd *cobra.Command, run func(c *client.Client, args []string) error) *cobra.Command {
	options := clientFlags(cmd)
	cmd.ValidArgsFunction = completeNames(options)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		c, err := client.New(cmd.Context(), interactive(cmd, *options))
		if err != nil {
			return err
		}
		return run(c, args)
	}
	return cmd
}

// withTarget is withClient for a command that also takes an endpoint's address.
func withTarget(cmd *cobra.Command, run func(*client.Client, client.Target) error) *cobra.Command {
	options := clientFlags(cmd)
	cmd.ValidArgsFunction = completeNames(options)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		target, err := client.ParseTarget(args, *options)
		if err != nil {
			return err
		}
		c, err := client.NewFor(cmd.Context(), interactive(cmd, *options), target)
		if err != nil {
			return err
		}
		return run(c, target)
	}
	return cmd
}

func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print the result as JSON")
}

func printJSON[T any](cmd *cobra.Command, value T) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func printLine(cmd *cobra.Command, text string) error {
	_, err := fmt.Fprintln(cmd.OutOrStdout(), client.Printable(text))
	return err
}

func warnOf(cmd *cobra.Command, problem string) {
	if problem != "" {
		cmd.PrintErrln("Warning:", client.Printable(problem))
	}
}

// progressPrinter returns a function that prints a text on standard error, unless it is the same as the one before.
func progressPrinter(cmd *cobra.Command) func(text string) {
	var mu sync.Mutex
	var last string
	return func(text string) {
		mu.Lock()
		defer mu.Unlock()
		if text != last {
			last = text
			cmd.PrintErrln(client.Printable(text))
		}
	}
}

func formatTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04 MST") }
