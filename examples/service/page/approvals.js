// The approval cards. A click counts only on a card that the user has had time to see where it is.

import { $, conversationButton, element, fill, nameConversation, setText, visible } from "./dom.js";

const settleTime = 1000; // in milliseconds
let settling = null; // a timer, while the cards have just moved
let answering = false;
let online = true;

const locked = () => settling !== null || answering || !online;

// This uses aria-disabled, since a disabled button would lose the keyboard's focus.
function showLock() {
  for (const button of $("questions").querySelectorAll(".answers button")) button.ariaDisabled = String(locked());
}

// holdCards ignores clicks for a moment. Call it whenever a card may have come under the pointer.
export function holdCards() {
  clearTimeout(settling);
  settling = setTimeout(() => {
    settling = null;
    showLock();
  }, settleTime);
  showLock();
}

// setOnline locks the cards while the page cannot tell whether they still wait.
export function setOnline(reachable) {
  online = reachable;
  showLock();
}

// readable writes the strings in JSON without needless escapes, such as \u00e9 for é. Numbers stay as they are.
const readable = (json) => json.replace(/"(?:[^"\\]|\\.)*"/g, (literal) => JSON.stringify(JSON.parse(literal)));

function drawCard(question, { answer, open }) {
  const button = (label, className, reply) => element("button", {
    className,
    async onclick(click) {
      if (locked() || click.detail > 1) return; // detail counts the clicks of a double click
      answering = true;
      showLock();
      await answer(question, reply);
      answering = false;
      holdCards();
    },
  }, label);
  const choices = (question.options ?? []).map((option) => button(visible(option), "", { reply: "yes", chosen: [option] }));
  const deadline = question.deadline && new Date(question.deadline).toLocaleString([], { weekday: "short", hour: "numeric", minute: "2-digit" });
  return element("section", {},
    nameConversation(conversationButton(() => open(question.run)), question.run, question.title, question.here ? "this conversation" : "another conversation"),
    element("h3", {}, visible(question.tool)),
    element("p", {}, visible(question.text)),
    element("pre", {}, visible(readable(question.input))),
    element("div", { className: "answers" },
      ...(choices.length ? choices : [button("Approve", "approve", { reply: "yes" })]),
      button("Deny", "deny", {}),
      element("small", {}, deadline ? `Expires ${deadline}` : "")));
}

// drawCards puts those of the open conversation first.
export function drawCards(questions, run, actions) {
  const cards = questions.map((question) => ({ ...question, here: question.run === run })).sort((a, b) => b.here - a.here);
  setText($("count"), cards.length > 1 ? `(${cards.length})` : "");
  if (fill($("questions"), cards, (card) => drawCard(card, actions))) holdCards();
}
