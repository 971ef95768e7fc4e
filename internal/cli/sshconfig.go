package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/cli/client"
	"github.com/workspace-routing/workspace-routing/internal/cli/sshconfig"
)

func sshConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ssh-config", Short: "Print or install the SSH config for all workspaces of one installation", Args: cobra.NoArgs,
		Long:    "Print the block of SSH config with which ssh, scp, rsync, git and desktop editors reach every present and future workspace.",
		Example: "  workspace-routing ssh-config --install --user dev\n  ssh shop.team-a.ssh.login.example.com",
	}
	options, flags := clientFlags(cmd), cmd.Flags()
	user := flags.String("user", "", "the account to ask for in the workspaces (default: as your own SSH config says)")
	install := flags.Bool("install", false, "write it to a file of its own in ~/.ssh, and include that from ~/.ssh/config")
	remove := flags.Bool("remove", false, "undo --install")
	cmd.MarkFlagsMutuallyExclusive("install", "remove")
	cmd.RunE = func(*cobra.Command, []string) error {
		loginURL, err := options.ChosenLoginURL()
		if *remove && errors.Is(err, client.ErrNotLoggedIn) && len(client.Logins()) == 0 {
			// After the last logout, no installation's config is of use.
			return removeSSHConfig(cmd, sshconfig.AnyDomain)
		} else if err != nil {
			return err
		}
		block := sshconfig.Block{Domain: access.SSHDomain(loginURL), User: *user, ForWindows: runtime.GOOS == "windows"}
		if *remove {
			return removeSSHConfig(cmd, block.Domain)
		} else if block.Command, err = connectCommandLine(loginURL, *options); err != nil {
			return err
		}
		text, err := block.Text()
		if err != nil {
			return err
		} else if *install {
			return installSSHConfig(cmd, block.Domain, text)
		}
		_, err = fmt.Fprint(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}

// connectCommandLine has absolute paths, since an editor starts ssh with a PATH and a directory of its own. It keeps a symbolic link
// to the program, whose target a package manager replaces with each version.
func connectCommandLine(loginURL string, options client.Options) ([]string, error) {
	program, err := exec.LookPath(os.Args[0])
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return nil, fmt.Errorf("find this program's own path: %w", err)
	}
	words := []string{program, "connect", "--login-url=" + loginURL}
	for _, file := range [][2]string{{"--token-file=", options.TokenFile}, {"--ca-file=", options.CAFile}} {
		if file[1] != "" {
			path, err := filepath.Abs(file[1])
			if err != nil {
				return nil, err
			}
			words = append(words, file[0]+path)
		}
	}
	return words, nil
}

func sshDirectory() (string, error) {
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".ssh"), err
}

func installSSHConfig(cmd *cobra.Command, domain, text string) error {
	directory, err := sshDirectory()
	if err != nil {
		return err
	}
	file, err := sshconfig.Install(directory, domain, text)
	if err != nil {
		return err
	}
	return printLine(cmd, fmt.Sprintf("Wrote %s, which your SSH config includes. Reach a workspace with: ssh NAME.NAMESPACE.%s", file, domain))
}

func removeSSHConfig(cmd *cobra.Command, domain string) error {
	directory, err := sshDirectory()
	if err != nil {
		return err
	}
	wasInstalled, err := sshconfig.Remove(directory, domain)
	what := "*." + domain
	if domain == sshconfig.AnyDomain {
		what = "workspaces"
	}
	if err != nil {
		return err
	} else if !wasInstalled {
		return printLine(cmd, "No SSH config for "+what+" was installed.")
	}
	return printLine(cmd, "Removed the SSH config for "+what+".")
}
