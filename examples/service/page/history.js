// The open conversation: its events, the messages that are queued, and the text being written.

import { $, element, fill, visible } from "./dom.js";

const endings = {
  failed: "Something went wrong. Send a message to try again.",
  limit: "The agent reached a limit before it had finished.",
  stopped: "The agent was stopped.",
};

// describeApproval says where a request stands now, and not how it stood when it was made.
function describeApproval(tool, answer, waits) {
  if (answer?.by) return `${answer.by} ${answer.reply ? "approved" : "denied"} ${tool}`;
  if (answer) return `The request to approve ${tool} expired or was withdrawn`;
  return waits ? `${tool} waits for your approval` : `The request to approve ${tool} is closed`;
}

function linesOf(events, queued, questions) {
  const byID = (type) => new Map(events.filter((event) => event.type === type).map((event) => [event.id, event]));
  const [answers, read] = ["approval_answered", "prompted"].map(byID);
  const lines = events.map((event) => {
    const line = (className, text) => ({ seq: event.seq, className, text });
    const tool = visible(event.tool ?? "");
    switch (event.type) {
      case "prompted": return line("prompt", event.text);
      case "text": return line("text", event.text);
      case "approval_requested":
        return line("step", describeApproval(tool, answers.get(event.id), questions.some(({ id }) => id === event.id)));
      case "tool_result":
        return event.is_error ? line("step failure", `${tool} was refused or reported an error`) : line("step", `${tool}: ${visible(event.text ?? "")}`);
      case "run_finished": return line("failure", endings[event.status]);
      default: return {};
    }
  });
  const note = questions.length ? "Sent. The agent reads it once the approval is answered." : "Sent.";
  const unread = queued.filter(({ id }) => !id || !read.has(id));
  return [...lines.filter(({ text }) => text), ...unread.map(({ id, text }, i) => ({ id: id ?? i, className: "prompt queued", text, note }))];
}

// keepingEnd makes a change, and follows it unless the user has scrolled up to read.
function keepingEnd(change) {
  const view = $("conversation");
  const atEnd = view.scrollHeight - view.scrollTop - view.clientHeight < 40;
  change();
  if (atEnd) scrollToEnd();
}

export const scrollToEnd = () => ($("conversation").scrollTop = $("conversation").scrollHeight);

// The cards or a phone's keyboard may take some of the conversation's room.
new ResizeObserver(scrollToEnd).observe($("conversation"));

const drawLine = ({ className, text, note }) => element("p", { className }, text, note ? element("small", {}, note) : "");

export const drawHistory = (events, queued, questions) => keepingEnd(() => fill($("history"), linesOf(events, queued, questions), drawLine));
export const addToDraft = (text) => keepingEnd(() => $("draft").append(text));
export const clearDraft = () => $("draft").replaceChildren();
