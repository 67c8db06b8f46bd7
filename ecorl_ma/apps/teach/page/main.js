// Keeps the page in step with the server, which holds all the state: a reload loses nothing.

// A lesson can be over between the two halves of a double click, so buttons rest after a press.
const REST_MS = 500;

let state = null;
let ended = false;
let resting = false;
let formKey = "";
let lookKey = "";
let latestRequest = 0;
let nextPoll = 0;

const working = () => state.phase === "training" || state.phase === "restoring";

async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path + location.search, body ? post : {});
  return { ok: response.ok, content: await response.json() };
}

async function poll() {
  const own = ++latestRequest;
  clearTimeout(nextPoll);
  const reply = await request("state").catch(() => null);
  if (own !== latestRequest) return;
  ended = !reply;
  state = reply?.content ?? state;
  const quick = !ended && (working() || state.baseline.at(-1)?.[0] !== setup.steps);
  nextPoll = setTimeout(poll, quick ? 250 : 1500);
  $("ended").hidden = !ended;
  if (state) draw();
}

async function act(button, command, fields = {}) {
  if (button.ariaDisabled === "true") return;
  resting = true;
  // The answer may be slow, and what is typed meanwhile is for the next decision.
  const wasEdited = edited;
  if (command !== "stop") edited = false;
  $("message").textContent = "";
  draw();
  const rested = new Promise((resolve) => setTimeout(resolve, REST_MS));
  const failure = { content: { message: "The server did not answer." } };
  const { ok, content } = await request(command, { turn: state.turn, ...fields }).catch(() => failure);
  if (!ok) edited ||= wasEdited;
  if (ok && command === "back") $("by-person").checked = true;
  if (content.fields) showProblems(content.fields);
  $("message").textContent = content.message ?? "";
  await poll();
  if (ok && command === "back") $("decision").focus();
  if (ok && command === "quit") scrollTo(0, 0);
  await rested;
  resting = false;
  draw();
}

function draw() {
  const { phase, turn, decisions } = state;
  const focused = document.activeElement;
  const key = `${turn} ${phase === "asking"}`;
  if (key !== formKey && !edited) fillForm(state.suggestion);
  formKey = key;

  document.title = `${state.headline} · ecorl teach`;
  for (const id of ["headline", "standing", "notice"]) {
    if ($(id).textContent !== state[id]) $(id).textContent = state[id];
  }
  $("notice").hidden = !state.notice;
  $("welcome").hidden = decisions.length > 0 || state.branches.length > 1;
  $("standing").hidden = !$("welcome").hidden;
  $("finished").hidden = phase !== "finished";
  $("form").hidden = phase === "finished" || phase === "failed";
  drawForm(state);
  drawProgress();
  drawChart(state, plannedUntil(state));
  drawHistory(state);

  const allowed = { "#train": phase === "asking", "#stop": phase === "training", ".move": phase !== "training", "#quit": true };
  for (const [selector, now] of Object.entries(allowed)) {
    for (const button of document.querySelectorAll(selector)) button.ariaDisabled = !now || resting || ended;
  }
  if (focused.closest("[hidden]")) $(phase === "asking" ? "train" : "decision").focus({ preventScroll: true });
  if (!ended) refreshLook();
}

function drawProgress() {
  const last = state.decisions.at(-1);
  $("working").hidden = !working() || !last;
  if ($("working").hidden) return;
  const training = state.phase === "training";
  const start = training ? last.step : 0;
  Object.assign($("progress"), { max: last.until - start, value: state.step - start });
  const solves = training ? `, ${grouped(state.solves)} solved` : "";
  $("progress-text").textContent = `Step ${grouped(state.step)} of ${grouped(last.until)}${solves}`;
  $("stop").hidden = !training;
}

// Drawing clips takes time from training, so they are renewed only at the person's turn.
async function refreshLook() {
  const due = state.phase === "training" ? !lookKey : !working() && state.phase !== "failed";
  const key = `${state.turn} ${state.phase}`;
  $("student").classList.toggle("stale", working());
  if (!due || key === lookKey) return;
  lookKey = key;
  const reply = await request("look").catch(() => null);
  if (key !== lookKey) return;
  $("look-error").textContent = reply?.content.message ?? "";
  $("look-error").hidden = !reply || reply.ok || working();
  if (reply?.ok) await showLook(reply.content);
  if (!reply) lookKey = "";
}

$("stop").onclick = () => act($("stop"), "stop");
$("quit").onclick = () => act($("quit"), "quit");
addEventListener("keydown", (event) => event.key === "Enter" && event.repeat && event.preventDefault());
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button[aria-disabled]")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
new ResizeObserver(() => state && draw()).observe($("chart"));
drawClips();
poll();
