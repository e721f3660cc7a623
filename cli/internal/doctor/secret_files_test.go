package doctor

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/corral/corral/test/testneed"
)

func TestAFileIsJudgedByWhatItHolds(t *testing.T) {
	const certificate = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n"
	for _, c := range []struct{ name, text, place string }{
		{".npmrc", "save-exact=true\nalways-auth=true\nregistry=https://registry.example/\n//registry.example/:_authToken=${NPM_TOKEN}\n", ""},
		{".npmrc", "save-exact=true\r\n//registry.example/:_authToken=CANARY-value\r\n", ".npmrc:2"},
		{".npmrc", "\ufeff_auth = \"CANARYdXNlcg==\"", ".npmrc:1"},
		{".envrc", "use flake\nexport AWS_PROFILE=development\nexport API_TOKEN=$(pass show api)\nexport SSH_KEY=~/.ssh/deploy\n", ""},
		{".envrc", "export DATABASE_URL=postgres://app:$PASSWORD@db/app\nexport DB_PASSWORD= # ask Ops\n", ""},
		{".envrc", "# export API_TOKEN='CANARY-value'", ".envrc:1"},
		{".envrc", "\nexport DATABASE_URL=postgres://app:CANARY@db/app", ".envrc:2"},
		{".envrc", "export GH=ghp_" + strings.Repeat("CANARY", 6), ".envrc:1"},
		{".yarnrc.yml", "nodeLinker: node-modules\nnpmAuthToken: CANARY-value==", ".yarnrc.yml:2"},
		{".pypirc", "[pypi]\npassword = CANARY", ".pypirc:2"},
		{"prod.tfvars", `region = "northern-europe"`, ""},
		{"ca.pem", certificate, ""},
		{"server.pem", certificate + "-----BEGIN PRIVATE KEY-----\nCANARY\n", "server.pem"},
		{"credentials", "\n", ""},
		{"password.tsx", "export const Password = () => null", ""},
	} {
		findings, err := newTrial(t, "", files{"drafts/" + c.name: c.text}).examine(t)
		var places []string
		for _, finding := range findings {
			places = append(places, strings.TrimPrefix(finding.Place, "drafts/"))
			if strings.Contains(c.place, ":") == strings.Contains(finding.Fix, "deniedPaths") {
				t.Errorf("%s: the fix is %q", c.name, finding.Fix)
			}
		}
		if err != nil || strings.Join(places, " ") != c.place || strings.Contains(fmt.Sprint(findings), "CANARY") {
			t.Errorf("%s with %q gives %+v, %v; want the place %q, and no secret", c.name, c.text, findings, err, c.place)
		}
	}
}

func TestACommittedEnvFileIsAProblemOnlyIfItHoldsASecret(t *testing.T) {
	git := testneed.Program(t, "git")
	for text, want := range map[string]string{"PORT=3000\n": "", "PORT=3000\nAPI_KEY=a-long-value\n": "gitignore"} {
		p := newTrial(t, "", files{".gitignore": ".env", ".env": text})
		for _, args := range [][]string{{"init"}, {"add", "--force", ".env"}} {
			if out, err := exec.Command(git, append([]string{"-C", p.Project}, args...)...).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
		}
		expect(t, p, want)
	}
}
