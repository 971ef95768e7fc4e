// Package localcluster runs a real control plane and router on loopback, for tests, the demo and the benchmark.
package localcluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	routev1 "github.com/openshift/api/route/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

// Name is the name of the installed namespace, ServiceAccount and ConfigMap.
const Name = "workspace-routing"

// Options choose what a cluster has.
type Options struct {
	// OpenShift and GatewayAPI install the real CRDs.
	OpenShift, GatewayAPI bool
	// CRDs are further files to install.
	CRDs []string
	// Controllers runs the garbage collector, the deletion of namespaces, quotas and role aggregation. With GatewayAPI it also runs
	// the controller that gives each Service an empty EndpointSlice, without which Traefik does not resolve an HTTPRoute.
	Controllers bool
	// Sleep installs the rights to stop and start Deployments and StatefulSets. Nothing creates their pods.
	Sleep bool
	// Source is the source tree whose install file is applied; empty means this module.
	Source string
	// NoFsync keeps etcd from waiting for the disk. It is for tests: a benchmark would report times that no real cluster has.
	NoFsync bool
}

// Cluster is a running control plane with our install file applied.
type Cluster struct {
	// Client, Config and the file Kubeconfig have an admin's rights.
	client.WithWatch
	Config     *rest.Config
	Kubeconfig string
	// Dir holds logs and keys until Stop.
	Dir string

	openShift   bool
	environment *envtest.Environment
	processes   []*Process
}

// Start starts a cluster. It has to run inside this module, whose files it installs.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	c := &Cluster{openShift: options.OpenShift}
	if c.Dir, err = os.MkdirTemp("", Name+"-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Stop())
		}
	}()
	if err := c.startControlPlane(ctx, options); err != nil {
		return nil, err
	}
	if err := c.Install(ctx, options.Source); err != nil {
		return nil, err
	}
	if options.Sleep {
		file, err := ModuleFile(ctx, "", "deploy/sleep.yaml")
		if err == nil {
			_, err = c.Kubectl(ctx, "", "apply", "--server-side", "-f", file)
		}
		if err != nil {
			return nil, err
		}
	}
	if options.Controllers {
		controllers := "garbagecollector,namespace,resourcequota,clusterrole-aggregation"
		if options.GatewayAPI {
			controllers += ",endpointslice"
		}
		// The controller manager starts after the CRDs are installed, or it would notice them half a minute late.
		err = c.run("kube-controller-manager", nil, "--kubeconfig="+c.Kubeconfig, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=200",
			"--controllers="+controllers, "--flex-volume-plugin-dir="+c.Dir)
	}
	return c, err
}

// Install applies the install file of a source tree over what is there. An empty source means this module.
func (c *Cluster) Install(ctx context.Context, source string) (err error) {
	if source == "" {
		if source, err = ModuleFile(ctx, "", "."); err != nil {
			return err
		}
	}
	file := "deploy/kubernetes.yaml"
	if c.openShift {
		file = "deploy/openshift.yaml"
	}
	if _, err := c.Kubectl(ctx, "", "apply", "--server-side", "-f", filepath.Join(source, file)); err != nil {
		return err
	}
	_, err = c.Kubectl(ctx, "", "wait", "--for=condition=Established", "--timeout=2m", "crd", "--all")
	return err
}

func (c *Cluster) startControlPlane(ctx context.Context, options Options) error {
	crds, err := readCRDs(ctx, options)
	if err != nil {
		return err
	}
	apiServer, etcd := &envtest.APIServer{CertDir: c.Dir}, &envtest.Etcd{DataDir: filepath.Join(c.Dir, "etcd")}
	if apiServer.Path, err = findTool("kube-apiserver"); err != nil {
		return err
	}
	if etcd.Path, err = findTool("etcd"); err != nil {
		return err
	}
	if options.NoFsync {
		etcd.Configure().Set("unsafe-no-fsync", "true")
	}
	// The ports that envtest would pick can be given to another listener before the program has started, or while it restarts.
	_, port, errAPI := FreeAddress(ctx)
	clients, _, errClients := FreeAddress(ctx)
	peers, _, errPeers := FreeAddress(ctx)
	if err := errors.Join(errAPI, errClients, errPeers); err != nil {
		return err
	}
	apiServer.Address, apiServer.Port, etcd.URL = "127.0.0.1", strconv.Itoa(port), &url.URL{Scheme: "http", Host: clients}
	etcd.Configure().Set("listen-peer-urls", "http://"+peers)
	apiServer.Configure().
		Set("service-cluster-ip-range", "10.96.0.0/16").
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		Set("advertise-address", "127.0.0.1").
		Set("shutdown-watch-termination-grace-period", "1s").
		Set("endpoint-reconciler-type", "none")
	c.environment = &envtest.Environment{
		ControlPlane:             envtest.ControlPlane{APIServer: apiServer, Etcd: etcd},
		CRDInstallOptions:        envtest.CRDInstallOptions{CRDs: crds, MaxTime: 2 * time.Minute},
		ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
		UseExistingCluster:       new(false),
	}
	if c.Config, err = c.environment.Start(); err != nil {
		return err
	}
	c.Config.QPS, c.Config.WarningHandler = -1, rest.NoWarnings{}
	c.Kubeconfig = filepath.Join(c.Dir, "kubeconfig")
	if err := WriteKubeconfig(c.Kubeconfig, c.Config); err != nil {
		return err
	}

	types := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(scheme.AddToScheme, v1alpha1.AddToScheme, routev1.Install, configv1.Install, gatewayv1.Install)
	types.AddKnownTypes(dwr.GroupVersion, &dwr.DevWorkspaceRouting{})
	types.AddKnownTypes(dwr.WorkspaceGroupVersion, &dwr.DevWorkspace{})
	metav1.AddToGroupVersion(types, dwr.GroupVersion)
	metav1.AddToGroupVersion(types, dwr.WorkspaceGroupVersion)
	if err := builder.AddToScheme(types); err != nil {
		return err
	}
	c.WithWatch, err = client.NewWithWatch(c.Config, client.Options{Scheme: types})
	return err
}

func readCRDs(ctx context.Context, options Options) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	files, err := crdFiles(ctx, options)
	if err != nil {
		return nil, err
	}
	install := envtest.CRDInstallOptions{Paths: files, ErrorIfPathMissing: true}
	if err := envtest.ReadCRDFiles(&install); err != nil {
		return nil, err
	}
	for _, crd := range install.CRDs {
		// Only Traefik wants this kind, and API servers before 1.31 cannot compile its rules.
		if crd.Spec.Names.Kind == "TLSRoute" {
			for _, version := range crd.Spec.Versions {
				version.Schema.OpenAPIV3Schema = &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
			}
		}
	}
	return install.CRDs, nil
}

func crdFiles(ctx context.Context, options Options) ([]string, error) {
	files := slices.Clone(options.CRDs)
	var errs []error
	add := func(module string, paths ...string) {
		for _, path := range paths {
			file, err := ModuleFile(ctx, module, path)
			files, errs = append(files, file), append(errs, err)
		}
	}
	if options.OpenShift {
		add("github.com/openshift/api", "route/v1/zz_generated.crd-manifests/routes.crd.yaml",
			"config/v1/zz_generated.crd-manifests/0000_10_config-operator_01_ingresses-Default.crd.yaml")
	}
	if options.GatewayAPI {
		// Traefik wants them all.
		add("sigs.k8s.io/gateway-api", "config/crd/standard")
	}
	return files, errors.Join(errs...)
}

// ModuleFile finds a file of a Go module; an empty module means this one.
func ModuleFile(ctx context.Context, module, path string) (string, error) {
	dir, err := exec.CommandContext(ctx, "go", strings.Fields("list -m -f {{.Dir}} "+module)...).Output()
	if err != nil {
		return "", fmt.Errorf("find module %s: %w", module, err)
	}
	return filepath.Join(strings.TrimSpace(string(dir)), path), nil
}

// Stop ends everything that the cluster started.
func (c *Cluster) Stop() error {
	for _, process := range c.processes {
		process.Kill()
	}
	var err error
	if c.environment != nil {
		err = c.environment.Stop()
	}
	return errors.Join(err, os.RemoveAll(c.Dir))
}

// Kubectl runs kubectl as the admin.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	path, err := findTool("kubectl")
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, path, append([]string{"--kubeconfig", c.Kubeconfig, "--cache-dir", filepath.Join(c.Dir, "cache")}, args...)...)
	// Older versions take YAML that starts with a brace for JSON.
	cmd.Stdin = strings.NewReader("---\n" + stdin)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(output))
	}
	return string(output), err
}

// As returns a config with the rights of a ServiceAccount.
func (c *Cluster) As(ctx context.Context, namespace, account string) (*rest.Config, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(7 * 24 * 3600))}}
	err := c.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: account}}, request)
	config := rest.AnonymousClientConfig(c.Config)
	config.BearerToken = request.Status.Token
	return config, err
}

// Configure replaces the data of the controller's ConfigMap in a namespace.
func (c *Cluster) Configure(ctx context.Context, namespace string, data map[string]string) error {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: Name}, Data: data}
	if err := c.Update(ctx, configMap); !apierrors.IsNotFound(err) {
		return err
	}
	return c.Create(ctx, configMap)
}

// WriteKubeconfig saves a config as a file.
func WriteKubeconfig(path string, config *rest.Config) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"local": {Token: config.BearerToken, ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: "local"}},
		CurrentContext: "local",
	}, path)
}
