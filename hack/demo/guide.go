package main

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os/exec"
	"path/filepath"

	"k8s.io/client-go/util/cert"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// printGuide tells a person how to get in.
func (d demo) printGuide(urls origins) error {
	certificates, err := cert.ParseCertsPEM(d.router.Certificate)
	if err != nil {
		return err
	}
	pin := sha256.Sum256(certificates[0].RawSubjectPublicKeyInfo)
	kubectl, _ := exec.LookPath("kubectl")

	fmt.Printf(`
URL: %s

No browser trusts the demo's certificate. There are two ways past it.

1. Start Chromium or Chrome with a profile of its own that accepts this one key:

   chromium --user-data-dir=%q --ignore-certificate-errors-spki-list=%s %[1]s

2. Or click through the warning in your own browser. That counts for one host, and a frame or a fetch
   cannot click. So first open each of these, accept the warning and get an empty page. Then open the URL.

`, urls.Editor, filepath.Join(d.cluster.Dir, "browser"), base64.StdEncoding.EncodeToString(pin[:]))
	for _, origin := range []string{d.loginURL(), urls.Editor, urls.Preview, urls.API} {
		fmt.Println("   " + origin + access.HealthPath)
	}
	fmt.Print("\nThe test provider asks for no password:\n\n")
	for _, a := range accounts {
		fmt.Printf("   %-22s %s\n", a.Email, a.Role)
	}
	fmt.Printf(`
The preview: %s

To let the stranger in, and to see each login and refusal:

   export KUBECONFIG=%q
   %q patch wr studio --type merge -p '{"spec":{"access":{"users":["%s"]}}}'
   tail -f %q

The sidecar takes this machine for its pod, so a secure endpoint that you add leads to that port on 127.0.0.1.
Ctrl-C ends everything.
`, urls.Preview, d.cluster.Kubeconfig, kubectl, stranger, d.loginLog())
	return nil
}
