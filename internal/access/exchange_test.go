package access

import "testing"

func TestOriginOf(t *testing.T) {
	const pasted = " HTTPS://Shop.Example.com:443/a?b#c\r\n"
	for address, want := range map[string]string{
		pasted:                                     "https://shop.example.com",
		"https://shop.example.com":                 "https://shop.example.com",
		"wss://shop.example.com:8443/":             "https://shop.example.com:8443",
		"https://shop.example.com:4430":            "https://shop.example.com:4430",
		"https://shop.example.com#@other.example":  "https://shop.example.com",
		"https://shop.example.com@other.example":   "",
		"https://shop.example.com\\@other.example": "",
		"http://shop.example.com":                  "",
		"ws://shop.example.com":                    "",
		"shop.example.com":                         "",
		"https://:443":                             "",
		"":                                         "",
	} {
		if got, err := OriginOf(address); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q and %v, want %q", address, got, err, want)
		}
	}
}
