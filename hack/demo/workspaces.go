package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

const (
	namespace = "default"
	// devPort is one that no sample lists.
	devPort = 5173
)

// origins are those of studio's endpoints.
type origins struct{ Editor, Preview, API, Echo string }

func originsOf(studio *v1alpha1.WorkspaceRouting) origins {
	urls := urlsOf(studio)
	return origins{urls["editor"], urls["preview"], urls["api"], urls["echo"]}
}

func urlsOf(routing *v1alpha1.WorkspaceRouting) map[string]string {
	byName := map[string]string{}
	for _, endpoints := range routing.Status.ExposedEndpoints {
		for _, e := range endpoints {
			byName[e.Name] = strings.TrimSuffix(e.URL, "/")
		}
	}
	return byName
}

// startWorkspaces leaves studio running behind its sidecar, notebook stopped behind the catch-all, and lab about to sleep.
func (t *tour) startWorkspaces(ctx context.Context) error {
	dev, err := listen(ctx, devPort)
	if err != nil {
		return err
	}
	serve(ctx, dev, plainApp("dev server"))
	t.Port = portOf(dev)
	a := apps{t.cluster, t.Login + access.OpenPath + namespace + "/studio/{{port}}", t.Port}

	lab, err := t.startSample(ctx, "lab", a)
	if err != nil {
		return err
	}
	notebook, err := t.startSample(ctx, "notebook", a)
	if err != nil {
		return err
	}
	fmt.Println("Stopping notebook")
	if err := t.setStopped(ctx, namespace, notebook.Name, true); err != nil {
		return err
	}
	studio, err := t.startSample(ctx, "studio", a)
	if err != nil {
		return err
	}
	t.origins, t.Notebook, t.Lab = originsOf(studio), urlsOf(notebook)["notes"], urlsOf(lab)["bench"]
	for _, origin := range []string{t.Editor, t.Preview, t.API} {
		if _, err := t.awaitStatus(ctx, origin, http.StatusUnauthorized); err != nil {
			return err
		}
	}
	_, err = t.awaitStatus(ctx, t.Notebook, http.StatusServiceUnavailable)
	return err
}

// startSample applies a file that has a routing, and may have a workload after it. It moves an endpoint whose port is taken on this
// machine, or the sidecar would lead to whatever has it.
func (d demo) startSample(ctx context.Context, name string, a apps) (*v1alpha1.WorkspaceRouting, error) {
	manifest, err := os.ReadFile(samplePath(name))
	if err != nil {
		return nil, err
	}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(manifest)))
	first, err := documents.Read()
	var routing v1alpha1.WorkspaceRouting
	if err := errors.Join(err, yaml.UnmarshalStrict(first, &routing)); err != nil {
		return nil, fmt.Errorf("%s: %w", samplePath(name), err)
	}
	workload, err := documents.Read()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", samplePath(name), err)
	}
	if *once && routing.Spec.SleepAfter != "" {
		routing.Spec.SleepAfter = access.MinIdleTime.String()
	}
	endpoints := routing.Spec.Endpoints["tools"]
	for i, e := range endpoints {
		listener, err := listen(ctx, int(e.TargetPort))
		if err != nil {
			return nil, err
		}
		endpoints[i].TargetPort = int32(portOf(listener))
		a.run(ctx, e.Name, listener)
	}
	if manifest, err = yaml.Marshal(routing); err != nil {
		return nil, err
	}
	return d.apply(ctx, name, fmt.Appendf(manifest, "---\n%s", workload))
}
