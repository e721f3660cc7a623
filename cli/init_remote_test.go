package cli

import "testing"

func TestARemoteBecomesAnHTTPSAddressWithNoLogin(t *testing.T) {
	for remote, want := range map[string]string{
		"https://pat:hunter2@forge.example/acme/app.git": "https://forge.example/acme/app.git",
		"https://forge.example:8443/acme/app":            "https://forge.example:8443/acme/app",
		"git@forge.example:acme/app.git":                 "https://forge.example/acme/app.git",
		"ssh://git@forge.example:2222/acme/app.git":      "https://forge.example/acme/app.git",
		"https://forge.example/":                         "",
		"":                                               "",
	} {
		if got, _ := httpsAddress(remote); got != want {
			t.Errorf("%s: got %q, want %q", remote, got, want)
		}
	}
}
