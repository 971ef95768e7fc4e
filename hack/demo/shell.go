package main

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/util/cert"
)

// prepareShell writes the file that sets up a second terminal.
func (t *tour) prepareShell() error {
	certificates, certErr := cert.ParseCertsPEM(t.router.Certificate)
	kubectl, kubectlErr := exec.LookPath("kubectl")
	programs, programsErr := filepath.Abs(filepath.Dir(*program))
	browser, browserErr := filepath.Abs("hack/demo/browser.sh")
	if err := errors.Join(certErr, kubectlErr, programsErr, browserErr); err != nil {
		return err
	}
	pin := sha256.Sum256(certificates[0].RawSubjectPublicKeyInfo)
	file, ca := filepath.Join(t.cluster.Dir, "env"), filepath.Join(t.cluster.Dir, "ca.pem")

	script := fmt.Appendf(nil, "export PATH=%s:%s:\"$PATH\"\n", quote(programs), quote(filepath.Dir(kubectl)))
	script = append(script, `export no_proxy=".localhost,${no_proxy-}" NO_PROXY=".localhost,${NO_PROXY-${no_proxy-}}"`+"\n"...)
	for name, value := range map[string]string{
		"KUBECONFIG": t.cluster.Kubeconfig, "CA": ca, "API": t.API, "LOG": t.loginLog(),
		"BROWSER": browser, "DEMO_DIR": t.cluster.Dir, "DEMO_KEY": base64.StdEncoding.EncodeToString(pin[:]),
	} {
		script = fmt.Appendf(script, "export %s=%s\n", name, quote(value))
	}
	t.Source = ". " + quote(file)
	return errors.Join(os.WriteFile(ca, t.router.Certificate, 0o600), os.WriteFile(file, script, 0o600))
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
