package status

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

// FillLegacyServices fills in each endpoint's Service in a status from the first release, which named the Service only in
// the internal URL. Converting the status when it is read avoids a write to every routing after an upgrade.
func FillLegacyServices(status *v1alpha1.WorkspaceRoutingStatus) {
	for _, endpoints := range status.ExposedEndpoints {
		for i := range endpoints {
			e := &endpoints[i]
			if e.Service != nil || e.InternalURL == "" {
				continue
			}
			if u, err := url.Parse(e.InternalURL); err == nil {
				name, _, _ := strings.Cut(u.Hostname(), ".")
				port, _ := strconv.ParseInt(u.Port(), 10, 32)
				e.Service = &v1alpha1.ServicePort{Name: name, Port: int32(port)}
			}
		}
	}
}

// mayHaveLegacySchema reports whether a stored status lacks the field router, which the CRD of an earlier release drops from
// every write. That field alone must then cause no write, or each pass would write again.
func mayHaveLegacySchema(stored *v1alpha1.WorkspaceRoutingStatus) bool { return stored.Router == "" }
