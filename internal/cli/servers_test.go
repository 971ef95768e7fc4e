package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/pkg/config"
)

func TestEachProviderTakesItsOwnFlags(t *testing.T) {
	const client = "client-id client-secret-file "
	for _, tc := range []struct {
		provider    config.Provider
		flags, want string
	}{
		{config.ProviderOIDC, client + "issuer scopes issuer-ca-file", "<nil>"},
		{config.ProviderOIDC, "client-id", `"client-secret-file", "issuer" not set`},
		{config.ProviderOIDC, client + "issuer allow-virtual-groups", "--allow-virtual-groups has no effect"},
		{config.ProviderOpenShift, "", "<nil>"},
		{config.ProviderOpenShift, client + "allow-virtual-groups issuer-ca-file", "<nil>"},
		{config.ProviderOpenShift, "client-id", `"client-secret-file" not set`},
		{config.ProviderOpenShift, "scopes", "--scopes has no effect with --provider=openshift"},
	} {
		err := checkProviderFlags(tc.provider, func(flag string) bool { return slices.Contains(strings.Fields(tc.flags), flag) })
		if !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("%s with %s: got %v, want %s", tc.provider, tc.flags, err, tc.want)
		}
	}
}
