package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/workspace-routing/workspace-routing/internal/cli/admin"
	"github.com/workspace-routing/workspace-routing/internal/kube"
)

func oneName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name one person or ServiceAccount, as in: " + cmd.CommandPath() + " ana@example.com")
	}
	return nil
}

// installationFlags adds the flags with which an admin's command finds the installation. Like doctor, such a command ignores the
// namespace of the kubeconfig's context.
func installationFlags(cmd *cobra.Command) (connect func() (admin.Installation, error)) {
	overrides, flags := &clientcmd.ConfigOverrides{}, cmd.Flags()
	kubeconfig := kubeconfigFlag(cmd, overrides)
	flags.StringVar(&overrides.CurrentContext, "context", "", "the kubeconfig's context to use")
	namespace := flags.StringP("namespace", "n", programName, "the controller's namespace")
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	return func() (admin.Installation, error) {
		cluster, err := restConfig(kubeconfig)
		if err != nil {
			return admin.Installation{}, err
		}
		client, err := kube.NewClient(cluster)
		return admin.Installation{Client: client, Namespace: cmp.Or(*namespace, programName)}, err
	}
}
