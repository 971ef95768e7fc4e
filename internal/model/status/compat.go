package status

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

// FillLegacyServices fills in, in place, what the first release left out of a status: it named
// an endpoint's Service only in the internal URL. Reading it so spares every routing a write.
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
