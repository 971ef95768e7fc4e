package config

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func checkZone(value string) error {
	switch value {
	case "":
		return errors.New("an empty value was checked")
	case "bad":
		return errors.Join(errors.New("is bad;"), errors.New("try north"))
	case "panic":
		panic("a bug")
	}
	return nil
}

var withSettings = Cluster{
	Classes: []Class{{Name: "basic"}, {Name: "fenced-2"}, {Name: "other"}},
	ClassSettings: map[string][]Setting{
		"fenced-2": {{Name: "router_namespace", Default: "traefik"}, {Name: "zone", Check: checkZone}},
		"other":    {{Name: "zone", Default: "south", Check: checkZone}},
	},
}

func TestClassSettings(t *testing.T) {
	for _, tc := range []struct{ keys, want data }{
		{nil, data{"router_namespace": "traefik", "zone": ""}},
		{data{"class.fenced-2.router_namespace": " ", "class.fenced-2.zone": "\n"}, data{"router_namespace": "traefik", "zone": ""}},
		{data{"class.fenced-2.router_namespace": " Edge\r\n", "class.fenced-2.zone": "north"}, data{"router_namespace": "Edge", "zone": "north"}},
	} {
		c, err := parse(withSettings, tc.keys)
		if err != nil {
			t.Fatalf("%v: %v", tc.keys, err)
		}
		got := []data{c.ClassSettings("fenced-2"), c.ClassSettings("other"), c.ClassSettings("basic")}
		if diff := cmp.Diff([]data{tc.want, {"zone": "south"}, {}}, got); diff != "" {
			t.Errorf("%v (-want +got):\n%s", tc.keys, diff)
		}
	}
}

func TestClassSettingRefusals(t *testing.T) {
	for _, tc := range []struct{ key, value, want string }{
		{"class.fenced-2.zone", "bad", "is bad; try north"},
		{"class.fenced-2.zone", "panic", "the class's check panicked: a bug"},
		{"class.fenced-2.routerNamespace", "a", "unknown setting; did you mean class.fenced-2.router_namespace?"},
		{"class.other.router_namespace", "", "unknown setting; did you mean class.other.zone?"},
		{"class.basic.zone", "a", "class basic has no settings"},
		{"class.fenced.zone", "a", `"fenced" is not a routing class; did you mean class.fenced-2.zone?`},
		{"class.Other.zone", "a", `"Other" is not a routing class; did you mean class.other.zone?`},
		{"class.walled.height", "a", `"walled" is not a routing class; use one of basic, fenced-2, other`},
		{"class.other", "a", "unknown key; a class's settings are written class.<name>.<setting>"},
		{"fenced-2.router_namespace", "a", "unknown key; did you mean class.fenced-2.router_namespace?"},
		{"router_namespace", "a", "unknown key; did you mean class.fenced-2.router_namespace?"},
	} {
		if _, err := parse(withSettings, data{tc.key: tc.value}); err == nil || err.Error() != tc.key+": "+tc.want {
			t.Errorf("%s: want %q, got: %v", tc.key, tc.want, err)
		}
	}
}
