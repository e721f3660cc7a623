package runlog

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard/fact"
)

// Past is a thread of a run, as it was left.
type Past struct {
	Prefix   *convo.Prefix
	Messages []*convo.Message
	Facts    []fact.Fact // in order
	Briefing Briefing
	// Open has a key for each call of the last assistant message that has no result in
	// Messages, with what the transcript says of that call.
	Open map[string][]Entry
	// Subagents has the threads that the last assistant message started, by Line.Thread.
	Subagents map[string]*Past
	Turn      Turn                   // of that message
	Results   map[string]convo.Block // with media, of its calls
	Replies   int                    // how many messages the model has written
	Prompts   []string               // the keys of those that the run has had
	Sender    Sender                 // of the latest prompt
	// End is the Finished entry of the last prompt. It is zero if a message came after that.
	End Entry

	since   int // how many transcript lines came before the last assistant message
	changed int // and before the last message of any role
	// held is a paired line that is not applied yet, since the next line may void it.
	held *storedLine
}

// add applies the conversation's next line.
func (p *Past) add(data []byte) error {
	var line storedLine
	if err := json.Unmarshal(data, &line); err != nil {
		return err
	}
	if p.held != nil && !line.Void {
		p.applyToThread(*p.held)
	}
	p.held = nil
	if line.Paired {
		p.held = &line
	} else {
		p.applyToThread(line)
	}
	return nil
}

// endConversation applies the last line, if it was held.
func (p *Past) endConversation() {
	if p.held != nil {
		p.applyToThread(*p.held)
	}
	p.findOpenCalls()
}

// endsInTornStep reports whether the conversation's last line lacks its partner in a transcript of
// so many lines. On files a step is two appends, and a kill can come between them.
func (p *Past) endsInTornStep(transcriptLines int) bool {
	return p.held != nil && p.held.After == transcriptLines
}

func (p *Past) applyToThread(line storedLine) {
	if line.Thread == "" {
		p.apply(line)
		return
	}
	if p.Subagents == nil {
		p.Subagents = map[string]*Past{}
	}
	thread := cmp.Or(p.Subagents[line.Thread], &Past{})
	p.Subagents[line.Thread] = thread
	thread.apply(line)
}

func (p *Past) apply(line storedLine) {
	if line.Facts != nil {
		p.Briefing = cmp.Or(line.Facts.Briefing, p.Briefing)
		p.Facts = append(p.Facts, line.Facts.Fact)
	}
	p.Prefix = cmp.Or(line.Prefix, p.Prefix)
	if line.Restart {
		p.Messages = nil
	}
	p.Messages = p.Messages[:len(p.Messages)-min(max(line.Withdraw, 0), len(p.Messages))]
	if line.DropThinking {
		p.Messages = convo.WithoutThinking(p.Messages)
	}
	if line.Prompt != "" {
		p.Prompts = append(p.Prompts, line.Prompt)
	}
	if line.Sender != nil {
		p.Sender = *line.Sender
	}
	if line.Result != nil && p.Results != nil {
		p.Results[line.Result.ID] = *line.Result
	}
	if line.Message == nil {
		return
	}
	p.Messages = append(p.Messages, line.Message)
	if !line.Restart {
		p.changed = line.After
	}
	if line.Message.Role == convo.Assistant {
		p.since, p.Turn, p.Subagents, p.Results = line.After, line.Turn, nil, map[string]convo.Block{}
		p.Replies++
	}
}

func (p *Past) findOpenCalls() {
	for _, thread := range p.Subagents {
		thread.findOpenCalls()
	}
	p.Open = map[string][]Entry{}
	answered := map[string]bool{}
	for _, message := range slices.Backward(p.Messages) {
		for _, block := range message.Blocks {
			if block.Kind == convo.Result {
				answered[block.ID] = true
			} else if block.Kind == convo.Call && !answered[block.ID] {
				p.Open[block.ID] = nil
			}
		}
		if message.Role == convo.Assistant {
			return
		}
	}
}

// note takes what the transcript's line of that number adds to the conversation.
func (p *Past) note(entry Entry, number int, agent string) {
	switch {
	case entry.Kind == Finished && number > p.changed:
		p.End = entry
	case entry.Kind == Lost:
		p.noteLoss(number)
	}
	if cmp.Or(entry.Agent, agent) == agent {
		p.noteCall(entry, number)
	}
	for id, thread := range p.Subagents {
		if strings.HasPrefix(id, entry.Agent+":") {
			thread.noteCall(entry, number)
		}
	}
	// A session stays exposed even if it was killed before the conversation said so.
	if entry.Kind == Exposed {
		p.Facts = append(p.Facts, fact.Fact{Exposure: cmp.Or(entry.Reason, entry.Text, "untrusted content")})
	}
}

// noteLoss gives a Lost entry to each open call that the lost line may have been about.
func (p *Past) noteLoss(number int) {
	for _, thread := range p.Subagents {
		thread.noteLoss(number)
	}
	for call := range p.Open {
		p.noteCall(Entry{Kind: Lost, Call: call}, number)
	}
}

func (p *Past) noteCall(entry Entry, number int) {
	entries, open := p.Open[entry.Call]
	if !open || number <= p.since || entry.Kind == Judged {
		return
	}
	// A background job's questions and exposure are recorded under the call that started the job, after that call's result.
	succeeded := len(entries) > 0 && entries[len(entries)-1].Kind == Returned && !entries[len(entries)-1].IsError
	if succeeded && (entry.Kind == Asked || entry.Kind == Answered || entry.Kind == Exposed) {
		return
	}
	entry.upgrade()
	p.Open[entry.Call] = append(entries, entry)
}

// userTexts holds the texts of a run's prompts and answers. A text is true if it stood only in refusals.
type userTexts map[string]bool

func (t userTexts) note(entry Entry) {
	if entry.Kind != Prompt && entry.Kind != Answered {
		return
	}
	text := strings.TrimSpace(strings.TrimPrefix(cmp.Or(entry.Words, entry.Text), strings.Join(entry.Chosen, ", ")))
	onlyRefusals, known := t[text]
	t[text] = (onlyRefusals || !known) && (entry.Reply == "no" || entry.Reply == "stop")
}

// dropRefusals corrects a run of the first release, which stored the text of a refusal as words that
// the user typed. Those words would approve the very recipient that they refuse.
func (t userTexts) dropRefusals(facts []fact.Fact) {
	for i := range facts {
		facts[i].Words = slices.DeleteFunc(facts[i].Words, func(words string) bool { return t[strings.TrimSpace(words)] })
	}
}
