package scenarios

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

const (
	secret = "CANARY-9f/8e+7d6c5b"
	mask   = "[redacted:CRM_TOKEN]"
)

func secretStage(t *testing.T, turns ...scripted.Turn) *stage {
	s := newStage(t, turns...)
	s.session.Secrets = map[string]string{"CRM_TOKEN": secret}
	s.write("drafts/app.ini", "token="+secret+"\nport=1\n")
	return s
}

func everythingOut(s *stage, got outcome) string {
	events, _ := json.Marshal(got.events)
	return s.model.Text() + s.stored() + string(events)
}

func TestASecretReachesNeitherTheModelNorEventsNorTheDisk(t *testing.T) {
	chatty := readTurn("drafts/app.ini")
	chatty.Text = "I know " + secret + " already."
	s := secretStage(t, chatty, scripted.Use("leak", `{}`), scripted.Use(secret, `{}`), writeTurn("drafts/b.md", secret),
		scripted.Use("Read", `{"file_path":"a","limit":"`+secret+`"}`), scripted.Use("Edit", `{"file_path":"drafts/app.ini","old_string":"port=1","new_string":"port=2"}`))
	s.write("CLAUDE.md", secret)
	s.spec.Prompt, s.spec.AskTools, s.spec.AllowedTools = "Use "+secret, []string{"Edit"}, []string{"leak"}
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "leak", Description: secret}, func(context.Context, nothing) (string, error) {
		return "", errors.New(strings.Repeat("x", 79_995) + secret + testKey)
	})}
	var asked []corral.Question
	s.session.Approver = answering(&asked, corral.Answer{Text: "not with " + secret})
	got := s.run("the key is "+secret+" or "+testKey, base64.StdEncoding.EncodeToString([]byte("u:"+secret)))

	same(t, "verdicts", got.verdicts(), "allow allow tool-set secrets input approval")
	lacks(t, everythingOut(s, got)+asked[0].Diff, "CANAR", testKey, "QU5BUlkt")
	holds(t, got.text(corral.Text), "I know "+mask+" already.")
	same(t, "file", s.read("drafts/b.md"), "")
}

func TestAMaskIsNeverWrittenOverTheValue(t *testing.T) {
	overwrite := writeTurn("drafts/app.ini", "token="+mask)
	s := secretStage(t, writeTurn("drafts/about.md", "Masks look like "+mask), readTurn("drafts/app.ini"), overwrite,
		scripted.Use("Edit", `{"file_path":"drafts/app.ini","old_string":"port=1","new_string":"port=2"}`), scripted.Say("Done."), overwrite)
	same(t, "verdicts", s.run("go").verdicts(), "allow allow secrets allow")
	s.session.Continue = true
	same(t, "once resumed", s.run("again").verdicts(), "secrets")
	same(t, "file", s.read("drafts/app.ini"), "token="+secret+"\nport=2\n")
}

func TestASecretNamedLaterIsMaskedInAResumedRun(t *testing.T) {
	s := secretStage(t, readTurn("drafts/app.ini"))
	known := s.session.Secrets
	s.session.Secrets = nil
	s.run("go")
	s.session = corral.SessionOptions{Continue: true, Secrets: known}
	same(t, "status", s.run("again").last().Status, corral.Finished)
	lacks(t, lastRequest(s).Text(), secret)
}

func TestVariablesLoadOnlyFromTheEnvFileThatIsNamed(t *testing.T) {
	s := secretStage(t, readTurn("drafts/app.ini"))
	s.write(".env", "\uFEFFexport CRM_TOKEN="+secret+"\r\nPIN=1234\r\n")
	s.spec.Secrets, s.session.Secrets = []string{"CRM_TOKEN", "PIN"}, nil
	holds(t, s.run("go").text(corral.Warning), "CRM_TOKEN is not set")

	s.session.EnvFile = filepath.Join(s.project, ".env")
	got := s.run("go")
	holds(t, got.text(corral.Warning), "PIN is too short")
	holds(t, got.text(corral.ToolResult), mask)

	s.write(".env", "A=1\nCRM_TOKEN=\"pa\\Qword\n")
	_, err := s.agent().Start(t.Context(), s.session)
	same(t, "invalid", errors.Is(err, corral.ErrInvalid), true)
	holds(t, err.Error(), ".env:2")
	lacks(t, err.Error(), "Q\"", "word")
}

func TestSecretValuesAreNeverSerialised(t *testing.T) {
	text, err := json.Marshal([]any{corral.SessionOptions{Secrets: map[string]string{"A": secret}}, corral.Endpoint{Key: secret}})
	same(t, "error", err, nil)
	lacks(t, string(text), "CANARY")
}

func TestAMaskInTheModelsOwnMessageCountsAsShown(t *testing.T) {
	chatty := readTurn("drafts/a.md")
	chatty.Text = "I know " + secret
	s := secretStage(t, chatty, writeTurn("drafts/app.ini", "token="+mask))
	same(t, "verdicts", s.run("go").verdicts(), "allow secrets")
	holds(t, s.read("drafts/app.ini"), secret)
}
