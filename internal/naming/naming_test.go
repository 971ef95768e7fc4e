package naming

import (
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

// text draws from few, awkward pieces, so that inputs that differ only slightly are common.
func text(random *rand.Rand, pieces ...string) string {
	var b strings.Builder
	for range 1 + random.IntN(4) {
		b.WriteString(pieces[random.IntN(len(pieces))])
	}
	return b.String()
}

var anyText = []string{"a", "A", "b", "-", "--", "/", ".", "7", "тест", " ", "xn--", ":", "1:a", "%", "%2F", `\`, "@", "#", "?", strings.Repeat("x", 31)}

func TestNamesAreValidAndNeverCollide(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	type input struct{ namespace, id, endpoint string }
	hosts, objects, services := map[string]input{}, map[string]input{}, map[string]input{}
	claim := func(seen map[string]input, name string, by input, problems []string) {
		if earlier, taken := seen[name]; taken && earlier != by || len(problems) > 0 {
			t.Fatalf("%q for %q: also for %q, or invalid: %v", name, by, earlier, problems)
		}
		seen[name] = by
	}
	for range 20000 {
		name := strings.Trim(text(random, "a", "b", "a-b", "a.b", "7", strings.Repeat("x", 60)), "-.")
		in := input{text(random, "a", "b", "a-b"), WorkspaceID("", name), text(random, anyText...)}
		if problems := validation.IsDNS1123Label(in.id); len(problems) > 0 {
			t.Fatalf("the id of %q is %q: %v", name, in.id, problems)
		}
		// The readable part is under the control of a template, or of a user.
		hash := HostHash(in.namespace, in.id, in.endpoint)
		label := HostLabel(text(random, anyText...), hash)
		claim(hosts, HostHashOf(label+".example.com"), in, validation.IsDNS1123Label(label))
		if strings.HasPrefix(label, "xn--") || HostHashOf(label) != hash {
			t.Fatalf("label %q is punycode, or hides hash %s", label, hash)
		}
		object := Object(in.id+"-"+in.endpoint, in.id)
		claim(objects, object, input{id: in.id, endpoint: in.endpoint}, validation.IsDNS1035Label(object))
		service := Discoverable(in.endpoint)
		claim(services, service, input{endpoint: in.endpoint}, validation.IsDNS1035Label(service))
	}
}

// These are in clusters and bookmarks. A change here breaks every URL.
func TestNamesNeverChange(t *testing.T) {
	for got, want := range map[string]string{
		HostLabel("shop-web", HostHash("default", "shop", "web")): "shop-web-wkdpwj5lfn4nb",
		WorkspaceID("", "shop"):                                   "shop",
		WorkspaceID("", "my.app"):                                 "my-app-n2265yhk",
		Object("7-shop"):                                          "w7-shop-4ycf5exd",
		Discoverable("my--db"):                                    "my--db",
		Discoverable("My_DB"):                                     "my-db-va3y3nl7",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if HostHash("a", "shop", "web") == HostHash("b", "shop", "web") {
		t.Error("one workspace id has the same host in two namespaces")
	}
}

func TestAPathCannotChangeTheHost(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		typed := text(random, anyText...)
		if u, err := url.Parse("https://ours.example" + Path(typed)); err != nil || u.Host != "ours.example" {
			t.Fatalf("path %q gives %v, %v", typed, u, err)
		}
	}
}
