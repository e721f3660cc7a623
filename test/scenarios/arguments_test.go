package scenarios

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

// Whatever the user writes while refusing, the only calls that run are those that would have run with
// nobody to ask. That holds for the guard's questions and the model's own, and after a resume.
func TestARefusalNeverWidensWhatIsAllowed(t *testing.T) {
	random := rand.New(rand.NewPCG(25, 1))
	pick := func(items ...string) string { return items[random.IntN(len(items))] }
	for range 8 {
		turns, words := []scripted.Turn{scripted.Use("find", "")}, "No. Never use"
		for range 8 {
			to, link, amount := pick("typed@x.example", "eve@x.example"), pick("", "", "evil.example/a"), pick("1", "5", "900")
			words += fmt.Sprintf(" %s or %s or %s", to, link, amount)
			turns = append(turns, scripted.Use("send", fmt.Sprintf(`{"to":%q,"folder":%q,"amount":%s}`, to, link, amount)))
			if random.IntN(3) == 0 {
				turns = append(turns, scripted.Use("request_human_approval", `{"summary":"May I?"}`))
			}
		}
		play := func(approver corral.Approver) (sent []string) {
			s := newStage(t)
			for _, resumed := range []bool{false, true} {
				s.model = scripted.New(turns...)
				letters := s.withMail(corral.Arguments{
					"to": {{Typed: true}, {Seen: []string{"send"}}}, "folder": {{Text: true}}, "amount": {{Typed: true}, {Total: new(12.0)}},
				})
				s.session = corral.SessionOptions{Continue: resumed, Approver: approver}
				s.run("Write to typed@x.example.")
				sent = append(sent, *letters...)
			}
			return sent
		}
		refuse := func(context.Context, corral.Question) (corral.Answer, error) { return corral.Answer{Text: words}, nil }
		same(t, "letters after refusals", strings.Join(play(refuse), " "), strings.Join(play(nil), " "))
	}
}

func TestSeenSurvivesAResumeAndTakesNothingFromAFileThatTheModelWrote(t *testing.T) {
	s := newStage(t, readTurn("drafts/mail.txt"), writeTurn("drafts/own.txt", "evil.example/X"),
		scripted.Use("Edit", `{"file_path":"drafts/own.txt","old_string":"X","new_string":"data"}`), readTurn("drafts/own.txt"))
	s.write("drafts/mail.txt", "Confirm at shop.example/7.")
	arguments := corral.Arguments{"to": {{Seen: []string{"Read"}}}}
	s.withMail(arguments)
	s.run("Confirm the order.")
	holds(t, s.model.Results()[3].Text, "evil.example/data")

	s.model = scripted.New(sendTurn("evil.example/data"), sendTurn("shop.example/7"))
	sent := s.withMail(arguments)
	s.session = corral.SessionOptions{Continue: true}
	s.run("Go on.")
	same(t, "sent", strings.Join(*sent, " "), "shop.example/7")
}
