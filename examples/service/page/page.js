// The page's state and its requests. The server is the only source of what is shown.

import { drawCards, holdCards, setOnline } from "./approvals.js";
import { $, conversationButton, fill, nameConversation, setText } from "./dom.js";
import { addToDraft, clearDraft, drawHistory, scrollToEnd } from "./history.js";

const token = location.hash.slice(1);
const requestTimeout = 10_000; // in milliseconds; a server that hangs is as good as dead

let open; // the conversation that is shown
let promptID = crypto.randomUUID(); // kept until the message has arrived, so that a second try is harmless

// Refusal is an error that the server put into words.
class Refusal extends Error {}

async function call(path, body, signal = AbortSignal.timeout(requestTimeout)) {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}` },
    body: JSON.stringify(body),
    signal,
  });
  if (response.status >= 500) throw new Error(response.statusText); // perhaps a proxy's page
  if (!response.ok) throw Object.assign(new Refusal((await response.text()).trim()), { status: response.status });
  return response;
}

const get = async (path) => (await call(path)).json();

// post sends what the user did, and reports whether the server has it.
async function post(what, path, body) {
  setText($("problem"), "");
  try {
    await call(path, body);
    return true;
  } catch (error) {
    setText($("problem"), error instanceof Refusal ? error.message : `Your ${what} was not confirmed. It is safe to send it again.`);
    return false;
  } finally {
    refresh();
  }
}

// Refreshes take turns, so that an old reply cannot replace a newer one. At most one waits.
let running = Promise.resolve();
let waiting = null;
function refresh() {
  return (waiting ??= running = running.then(async () => {
    waiting = null;
    const error = await load().catch((error) => error);
    setText($("notice"), error instanceof Refusal ? error.message : error ? "The service cannot be reached. Trying again…" : "");
    setOnline(!error);
  }));
}

async function loadConversation({ id, next, begun }) {
  const nothing = { events: [], queued: [], next };
  if (!begun) return nothing;
  return get(`/runs/${id}?after=${next}`).catch((error) => (error.status === 404 ? nothing : Promise.reject(error)));
}

async function load() {
  const shown = open;
  const news = await loadConversation(shown);
  const [runs, questions] = await Promise.all([get("/runs"), get("/questions")]); // second, so they are no older
  if (shown !== open) return;
  shown.events = shown.events.concat(news.events);
  shown.next = news.next;
  if (news.events.some(({ type }) => type === "text" || type === "run_finished")) clearDraft();
  drawHistory(shown.events, news.queued, questions.filter(({ run }) => run === shown.id));
  drawRuns(runs);
  drawCards(questions, shown.id, { answer, open: navigate });
}

// drawRuns changes a row in place. A button that was replaced would lose its focus, or a click that has begun.
function drawRuns(runs) {
  fill($("runs"), runs.map(({ id }) => id), (id) => conversationButton(() => navigate(id)));
  runs.forEach(({ id, title, status }, i) => {
    nameConversation($("runs").children[i], id, title, status).ariaCurrent = String(id === open.id);
  });
}

const answer = (question, reply) => post("answer", `/runs/${question.run}/questions/${question.id}`, reply);

// The address names the open conversation, so a reload and the Back button keep it.
const addressOf = (id) => `${location.pathname}${id ? `?run=${id}` : ""}#${token}`;

function navigate(id) {
  history.pushState(null, "", addressOf(id));
  showAddressed();
}

function showAddressed() {
  const id = new URLSearchParams(location.search).get("run")?.match(/^[\w-]+$/)?.[0];
  open = { id: id ?? crypto.randomUUID(), begun: Boolean(id), events: [], next: 0 };
  drawHistory([], [], []);
  clearDraft();
  setText($("problem"), "");
  showMenu(false);
  $("questions").parentElement.scrollTop = 0;
  refresh();
}

function showMenu(expanded) {
  $("menu").ariaExpanded = String(expanded);
  holdCards(); // on a phone, the menu covers them
}

async function send(submission) {
  submission.preventDefault();
  const id = promptID;
  if (!open.begun) history.replaceState(null, "", addressOf(open.id));
  open.begun = true;
  const arrived = await post("message", `/runs/${open.id}/prompts`, { id, words: $("words").value });
  if (arrived && id === promptID) { // or else the user has typed on
    $("words").value = "";
    promptID = crypto.randomUUID();
  }
  scrollToEnd();
}

// listen shows the model's text as it is written. Any other event means that the history has more.
// A hidden tab does not listen, since a browser opens only six connections to a server.
async function listen() {
  if (document.hidden) return;
  const hidden = new AbortController();
  document.onvisibilitychange = () => hidden.abort();
  const reader = (await call("/events", undefined, hidden.signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  document.body.dataset.live = "yes";
  for (let rest = "", read; !(read = await reader.read()).done; ) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const event of lines.map((line) => JSON.parse(line))) {
      if (event.run !== open.id) continue;
      if (event.type === "text") {
        addToDraft(event.text ?? "");
      } else {
        await refresh();
        clearDraft();
      }
    }
  }
}

async function repeat(action) {
  for (;;) {
    await action().catch(() => {}); // refresh shows the notice
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

addEventListener("hashchange", () => location.reload()); // another user's link
addEventListener("popstate", showAddressed);
$("new").onclick = () => navigate(null);
$("menu").onclick = () => showMenu($("menu").ariaExpanded !== "true");
$("words").oninput = () => (promptID = crypto.randomUUID());
$("ask").onsubmit = send;

showAddressed();
repeat(listen);
repeat(refresh); // for the work of other replicas, and to notice a dead server
