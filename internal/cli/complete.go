package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/cli/client"
)

// The shell waits for a completion, so it is bounded. It wakes nothing, and starts no login.
const (
	completionTimeout  = 3 * time.Second
	maxCompletionPages = 5
)

// completeNames completes a workspace and then, for a command that takes a second argument, one of its endpoints.
func completeNames(options *client.Options) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		var names []string
		switch c, err := client.New(ctx, *options); {
		case err != nil || cmd.ValidateArgs(append(slices.Clip(args), typed)) != nil:
		case len(args) == 0:
			names = workspaceNames(ctx, c, typed)
		default:
			w, _ := c.WholeWorkspace(ctx, args[0]) // A completion has no place for an error.
			for _, e := range w.Endpoints {
				names = append(names, e.Name)
			}
		}
		// A shell may expand what it is offered, and other tenants choose these names.
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) || !isPlainWord(name) }), cobra.ShellCompDirectiveNoFileComp
	}
}

// workspaceNames returns each matching workspace as NAMESPACE/NAME, and also by its name alone if no other match has that.
func workspaceNames(ctx context.Context, c *client.Client, typed string) (names []string) {
	for page, pages := 1, 1; page <= min(pages, maxCompletionPages); page++ {
		listing, _ := c.Workspaces(ctx, typed, page) // After an error, the earlier pages are still of use.
		pages, names = listing.Pages, append(names, listing.TooLarge...)
		for _, w := range listing.Workspaces {
			names = append(names, w.FullName())
		}
	}
	namesakes := map[string][]string{}
	for _, fullName := range names {
		_, name, _ := strings.Cut(fullName, "/")
		namesakes[name] = append(namesakes[name], fullName)
	}
	for name, fullNames := range namesakes {
		if len(fullNames) == 1 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func isPlainWord(name string) bool {
	return strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_./") == ""
}

func completeLoginURLs(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return storedLoginURLs(), cobra.ShellCompDirectiveNoFileComp
}
