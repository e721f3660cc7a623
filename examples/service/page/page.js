// Text from a model or a tool enters the page only through append and textContent, never as markup.

const token = location.hash.slice(1);
const $ = (id) => document.getElementById(id);
let run = crypto.randomUUID();
let promptID = crypto.randomUUID(); // kept until the prompt has arrived, so that a second try is harmless

addEventListener("hashchange", () => location.reload());

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function call(path, body) {
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}` },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const get = async (path) => (await call(path)).json();

// act does what the person asked for, and shows how it went.
async function act(action) {
  try {
    $("problem").textContent = "";
    await action();
    await refresh();
  } catch (error) {
    $("problem").textContent = error.message;
  }
}

// visible spells out the characters that would hide or reorder the text around them.
const visible = (text) => text.replace(/[^\P{C}\n]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);

function drawEvent(event) {
  const line = (className, text) => element("p", { className }, text);
  switch (event.type) {
    case "prompted": return line("prompt", event.text);
    case "text": return line("text", event.text);
    case "approval_requested": return line("step", `${event.tool} waits for approval`);
    case "approval_answered": return line("step", `${event.by || "nobody"} answered: ${event.reply || "no"}`);
    case "tool_decision": return line("step", visible(`${event.decision}: ${event.tool} ${JSON.stringify(event.input)}`));
    case "tool_result": return line(event.is_error ? "step failure" : "step", event.text);
    case "run_finished": return line("failure", ["failed", "limit"].includes(event.status) ? event.reason : "");
    default: return "";
  }
}

function drawRun(info) {
  const button = element("button", { ariaCurrent: String(info.id === run) }, info.prompt, element("small", {}, info.status));
  button.onclick = () => show(info.id);
  return button;
}

function drawQuestion(question) {
  const path = `/runs/${question.run}/questions/${question.id}`;
  const button = (label, answer) => element("button", { onclick: () => act(() => call(path, answer)) }, label);
  const choices = (question.options ?? []).map((option) => button(option, { reply: "yes", chosen: [option] }));
  return element("section", {},
    element("h3", {}, question.tool),
    element("p", {}, visible(question.text)),
    element("pre", {}, visible(JSON.stringify(question.input, null, 2))),
    ...(choices.length ? choices : [button("Approve", { reply: "yes" })]),
    button("Deny", {}));
}

// fill leaves a list alone while it is the same, so that no button moves under the pointer.
const drawn = {};
function fill(id, items, draw) {
  const state = JSON.stringify([run, items]);
  if (drawn[id] === state) return false;
  drawn[id] = state;
  $(id).replaceChildren(...items.map(draw));
  return true;
}

// Refreshes take turns, so that an old reply cannot replace a newer one.
let refreshing = Promise.resolve();
const refresh = () => (refreshing = refreshing.then(load, load));

async function load() {
  const shown = run;
  const [runs, questions] = await Promise.all([get("/runs"), get("/questions")]);
  const history = runs.some((info) => info.id === shown) ? await get(`/runs/${shown}`) : [];
  if (shown !== run) return;
  fill("runs", runs, drawRun);
  fill("questions", questions, drawQuestion);
  if (fill("history", history ?? [], drawEvent)) $("conversation").scrollTop = $("conversation").scrollHeight;
}

function show(id) {
  act(() => {
    run = id;
    $("draft").textContent = "";
  });
}

// listen shows the model's text as it is written. Any other event means that the history has more.
async function listen() {
  const reader = (await call("/events")).body.pipeThrough(new TextDecoderStream()).getReader();
  document.body.dataset.live = "yes";
  for (let rest = "", read; !(read = await reader.read()).done; ) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const event of lines.map((line) => JSON.parse(line))) {
      if (event.run === run && event.type === "text") {
        $("draft").append(event.text);
      } else if (event.run === run) {
        await refresh();
        $("draft").textContent = "";
      }
    }
  }
}

async function repeat(action) {
  for (;;) {
    await action().catch(() => {}); // the service may be restarting
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

$("new").onclick = () => show(crypto.randomUUID());
$("words").oninput = () => (promptID = crypto.randomUUID());
$("ask").onsubmit = (submission) => {
  submission.preventDefault();
  act(async () => {
    await call(`/runs/${run}/prompts`, { id: promptID, words: $("words").value });
    $("words").value = "";
    promptID = crypto.randomUUID();
  });
};

show(run);
repeat(listen);
repeat(refresh); // for the work of other replicas
