package cli

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	accessclient "github.com/workspace-routing/workspace-routing/internal/cli/client"
	"github.com/workspace-routing/workspace-routing/internal/cli/doctor"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

func doctorCommand(solvers render.Solvers) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [NAME]",
		Short: "Check the installation, or find out why a routing's URL does not work",
		Long: "With no name, check the controller, its config, the injector, the router, DNS, the certificate, the login service and its client secret.\n" +
			"With a name, check each step from that WorkspaceRouting or DevWorkspace to its app, and report the first that fails for each endpoint.\n" +
			"After auth login, it also checks apps behind the login of class oidc.\n" +
			"In that class it then sends a WebSocket, an upload and a stream through the router to the sidecar, and names the router's\n" +
			"setting for each that fails. That needs auth login, or a kubeconfig that may read the routing's Secret.",
		Args: cobra.MaximumNArgs(1),
	}
	overrides := &clientcmd.ConfigOverrides{}
	kubeconfig := kubeconfigFlag(cmd, overrides)
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(overrides, cmd.Flags(), names)
	caFile := cmd.Flags().String("router-ca-file", "", "PEM certificates to trust for the workspace's URLs, in place of the system's, auth login's and oidc.ca_bundle")
	idle := cmd.Flags().Duration("idle", 0, "also test that a WebSocket and a stream survive this long without traffic, such as 5m")

	connect := func() (c *kube.Client, namespace string, err error) {
		cluster, err := restConfig(kubeconfig)
		if err != nil {
			return nil, "", err
		}
		if namespace, _, err = kubeconfig.Namespace(); err != nil {
			return nil, "", err
		}
		// Warnings would be about the pod of the dry run, which is none of the user's.
		cluster.WarningHandlerWithContext = rest.NoWarnings{}
		c, err = kube.NewClient(cluster)
		return c, namespace, err
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *idle != 0 && (len(args) == 0 || *idle < time.Second || *idle > access.MaxProbeIdle) {
			return fmt.Errorf("--idle needs a routing's name, and a time from 1s to %.0fh", access.MaxProbeIdle.Hours())
		}
		c, namespace, err := connect()
		if err != nil {
			return err
		}
		d := doctor.Doctor{Client: c, Solvers: solvers, Out: cmd.OutOrStdout(), Idle: *idle, LogIn: func(address string) (*accessclient.Client, error) {
			options := optionsFromEnvironment()
			options.CAFile = cmp.Or(*caFile, options.CAFile)
			target, err := accessclient.ParseTarget([]string{address}, *options)
			if err != nil {
				return nil, err
			}
			return accessclient.NewFor(cmd.Context(), *options, target)
		}}
		if d.OnlyRoots = *caFile != ""; d.OnlyRoots {
			d.Roots, err = cert.NewPool(*caFile)
		} else {
			d.Roots, err = terminalRoots()
		}
		if err != nil {
			return err
		}
		if len(args) == 0 {
			err = d.ExamineInstallation(cmd.Context(), cmp.Or(overrides.Context.Namespace, programName))
		} else {
			err = d.Examine(cmd.Context(), client.ObjectKey{Namespace: namespace, Name: args[0]})
		}
		if err != nil {
			// The error may repeat a routing's status.
			return errors.New(accessclient.Printable(err.Error()))
		}
		return nil
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		var list v1alpha1.WorkspaceRoutingList
		if c, namespace, err := connect(); err == nil && len(args) == 0 && c.List(cmd.Context(), &list, client.InNamespace(namespace)) == nil {
			for i := range list.Items {
				names = append(names, list.Items[i].Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}

// terminalRoots returns what the other commands trust: the system's roots, and the CAs from the environment or else from the default login.
func terminalRoots() (*x509.CertPool, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	file := os.Getenv(envCAFile)
	if file == "" {
		stored, _ := chosenLogin(accessclient.Options{LoginURL: os.Getenv(envLoginURL)}) // doctor needs no login.
		roots.AppendCertsFromPEM([]byte(stored.CABundle))
		return roots, nil
	}
	certificates, err := cert.CertsFromFile(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", envCAFile, err)
	}
	for _, certificate := range certificates {
		roots.AddCert(certificate)
	}
	return roots, nil
}
