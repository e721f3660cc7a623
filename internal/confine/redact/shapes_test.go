package redact

import (
	"strings"
	"testing"
)

func TestTokenShapes(t *testing.T) {
	r := redactor(t)
	for token, name := range map[string]string{
		"sk-ant-api03-" + filler(90) + "-_A":              "ANTHROPIC_KEY",
		"sk-proj-" + filler(100):                          "OPENAI_KEY",
		"gho_" + filler(36):                               "GITHUB_TOKEN",
		"github_pat_11" + filler(20) + "_" + filler(59):   "GITHUB_TOKEN",
		"glpat-" + filler(20):                             "GITLAB_TOKEN",
		"AKIA" + strings.ToUpper(filler(16)):              "AWS_KEY_ID",
		"AIza" + filler(35):                               "GOOGLE_KEY",
		"xoxb-" + "1234567890-1234567890-" + filler(24):   "SLACK_TOKEN",
		"sk_live_" + filler(24):                           "STRIPE_KEY",
		"npm_" + filler(36):                               "NPM_TOKEN",
		"pypi-AgE" + filler(150):                          "PYPI_TOKEN",
		"eyJhbGciOi" + filler(26) + ".eyJ9." + filler(43): "JWT",
	} {
		for _, text := range []string{"@", "key=@\n", `"a\n@"`, "Bearer%20@&b", "It is @. Or @"} {
			check(t, r, strings.ReplaceAll(text, "@", token), strings.ReplaceAll(text, "@", Mask(name)))
		}
	}
}

func TestGitsLogins(t *testing.T) {
	r := redactor(t)
	for text, want := range map[string]string{
		"url = https://me:hunter2@git.example/x.git":                        "url = [redacted:URL_LOGIN]git.example/x.git",
		"origin\thttp://0a" + filler(30) + "@git.example (fetch)":           "origin\t[redacted:URL_LOGIN]git.example (fetch)",
		"[http]\r\n\textraHeader = AUTHORIZATION: basic eDp5\r\n[user]\r\n": "[http]\r\n\t[redacted:GIT_HEADER]\r\n[user]\r\n",
		"http.https://git.example/.extraheader=Private-Token: abc":          "http.https://git.example/.[redacted:GIT_HEADER]",
	} {
		check(t, r, text, want)
	}
}

// The lines are put together here so that this file holds no key block.
const (
	beginLine = "-----BEGIN " + "RSA PRIVATE KEY-----"
	endLine   = "-----END " + "RSA PRIVATE KEY-----"
)

func TestPrivateKeys(t *testing.T) {
	block := beginLine + "\n" + wrap(filler(200), 64, "\n") + "==\n" + endLine
	for name, key := range map[string]string{
		"PEM":          block,
		"CRLF":         strings.ReplaceAll(block, "\n", "\r\n"),
		"in JSON":      insideJSON(block),
		"in YAML":      strings.ReplaceAll(block, "\n", "\n    "),
		"on one line":  strings.ReplaceAll(block, "\n", " "),
		"in a program": strings.ReplaceAll(block, "\n", "\\n\" +\n\t\""),
		"encrypted":    strings.Replace(block, "\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,"+filler(32)+"\n\n", 1),
		"PGP":          strings.ReplaceAll(block, "RSA PRIVATE KEY", "PGP PRIVATE KEY BLOCK"),
		"short":        beginLine + "\n" + filler(20) + "\n" + endLine,
		"cut short":    beginLine + "\n" + wrap(filler(128), 64, "\n"),
	} {
		t.Run(name, func(t *testing.T) {
			want := Mask(privateKey)
			check(t, redactor(t), "key: "+key+"\nport: 1\n"+key, "key: "+want+"\nport: 1\n"+want)
		})
	}
}

func TestOrdinaryTextIsNoToken(t *testing.T) {
	r := redactor(t)
	for _, text := range []string{
		"https://git@git.example, https://user:password@example.com, https://oauth2:${TOKEN}@git.example, http://%s:%s@host",
		"http://localhost:8080/@scope/name, https://example.com:443?to=a@example.com, postgres://app:development@db",
		"git -c http.extraheader=\"Authorization: Bearer $TOKEN\" fetch; extraheader: names a header",
		"export ANTHROPIC_API_KEY=sk-ant-your-key-here",
		"the task-ant-colony-optimisation-with-many-words branch",
		"SLACK=xoxb-your-bot-token-goes-right-here",
		"npm_config_registry and npm_package_dependencies_left_pad_version_range",
		"func github_pat_is_valid_for_this_repository_and_this_user_name()",
		"ASIAPACIFIC, AKIA, AAAAASIAAAAAAAAAAAAAAAAAAAAAAAAA, ASIAAAAAAAAAAAAAAAAAAAAAAAAA",
		"const begin = \"" + beginLine + "\"\nconst end = \"" + endLine + "\"\n",
		"if has(text, \"" + beginLine + "\") {\n" + strings.Repeat("\tkey = x509.ParsePKCS1PrivateKey(block)\n", 20) + filler(64),
		"A key starts with " + beginLine + " and ends with " + endLine + ".",
		"-----BEGIN CERTIFICATE-----\n" + filler(64) + "\n-----END CERTIFICATE-----",
	} {
		check(t, r, text, text)
	}
}
