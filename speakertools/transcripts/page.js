// The page's display and controls. Names and words reach it only as text nodes and attributes.

const HUE_STEP = 137.5; // degrees: the golden angle, which keeps any number of colours apart
const TICK_PIXELS = 80, TICK_SECONDS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400];
const MOST_PIXELS_PER_SECOND = 100, FRAME_MILLISECONDS = 30;

const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent), player = document.querySelector("audio");
const dialog = document.querySelector("dialog"), scroller = byId("scroll"), lanes = byId("lanes");
const states = [firstState(data)], words = wordsOf(data, states[0]);
let step = 0, savedState = states[0], zoom = 1;
let chosen = null, stopAt = null; // the place of a turn, and the time at which its playing stops
let turnButtons = [], wordSpans = [], currentSpan = null;
const state = () => states[step];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function coloured(made, speaker) {
  if (speaker !== undefined) made.style.setProperty("--colour", `hsl(${(210 + speaker * HUE_STEP) % 360} 60% 52%)`);
  return made;
}

function clock(seconds) {
  const whole = Math.floor(seconds), minutes = Math.floor(whole / 60), two = number => String(number).padStart(2, "0");
  return `${minutes >= 60 ? `${Math.floor(minutes / 60)}:${two(minutes % 60)}` : minutes}:${two(whole % 60)}`;
}

const percent = seconds => `${100 * seconds / data.seconds}%`;
const nameOf = speaker => element("bdi", {}, state().names[speaker] ?? "?");
const say = text => byId("status").textContent = text;

// Drawing

function drawTicks() {
  const pixelsPerSecond = lanes.clientWidth / data.seconds, first = scroller.scrollLeft / pixelsPerSecond, ticks = [];
  const every = TICK_SECONDS.find(seconds => seconds * pixelsPerSecond >= TICK_PIXELS) ?? data.seconds;
  for (let at = first - first % every; at < first + data.seconds / zoom; at += every) {
    ticks.push(element("span", {style: `left: ${percent(at)}`}, clock(at)));
  }
  byId("ticks").replaceChildren(...ticks);
}

function drawTimeline(rows) {
  const laneOf = new Map(rows.map(row => [row.speaker, coloured(element("div", {className: "lane"}), row.speaker)]));
  turnButtons = state().turns.map((turn, place) => laneOf.get(turn.speaker).appendChild(element("button", {
    title: `${state().names[turn.speaker]}, ${clock(turn.start)} to ${clock(turn.end)}`,
    style: `left: ${percent(turn.start)}; width: ${percent(turn.end - turn.start)}`,
    tabIndex: -1,
    onclick: () => playTurn(place),
  })));
  lanes.replaceChildren(element("div", {id: "ticks", className: "lane"}), ...laneOf.values(), element("div", {id: "now"}));
  byId("names").replaceChildren(element("div", {}), ...rows.map((row, place) => element(
    "div", {title: "Rename", onclick: () => rename(row.speaker)},
    element("kbd", {}, place < 9 ? place + 1 : ""), nameOf(row.speaker))));
  drawTicks();
}

function drawTimes(rows) {
  const total = rows.reduce((sum, row) => sum + row.seconds, 0), isNamed = rows.some(row => "probability" in row);
  const headings = ["Speaker", "Time", "Share", "Turns", ...isNamed ? ["Probability"] : []];
  const cells = row => [clock(row.seconds + 0.5), `${Math.round(100 * row.seconds / total) || 0}%`, row.turns,
    ...isNamed ? [row.probability?.toFixed(2) ?? ""] : []];
  byId("times").replaceChildren(
    element("tr", {}, ...headings.map(text => element("th", {}, text))),
    ...rows.map(row => coloured(element(
      "tr", {}, element("th", {}, nameOf(row.speaker)), ...cells(row).map(text => element("td", {}, text))), row.speaker)));
}

function drawWords() {
  const turns = turnsOfWords(words, state()), paragraphs = document.createDocumentFragment();
  wordSpans = words.map((word, place) => {
    const speaker = turns[place]?.speaker;
    if (word.opensParagraph || speaker !== turns[place - 1]?.speaker) {
      const heading = element("b", {}, nameOf(speaker), " ", element("time", {}, clock(word.start)), " ");
      paragraphs.append(coloured(element("p", {dir: "auto"}, heading), speaker));
    }
    const onclick = () => play(word.start, null, turns[place] && state().turns.indexOf(turns[place]));
    return paragraphs.lastChild.appendChild(element("span", {onclick}, word.text));
  });
  byId("paragraphs").replaceChildren(paragraphs);
  byId("transcript").hidden = !words.length;
}

function drawChoice() {
  const turn = state().turns[chosen];
  turnButtons.forEach((button, place) => {
    button.classList.toggle("chosen", place === chosen);
    button.classList.toggle("playing", place === chosen && stopAt !== null);
  });
  for (const id of ["give", "cut", "rename", "merge"]) byId(id).disabled = !turn;
  byId("give").value = turn?.speaker ?? "";
}

function draw() {
  const rows = talkTimes(state());
  drawTimeline(rows);
  drawTimes(rows);
  drawWords();
  byId("give").replaceChildren(...rows.map(row => new Option(row.name, row.speaker)), new Option("Someone else\u2026", "new"));
  byId("speakers").replaceChildren(...rows.map(row => new Option(row.name)));
  byId("undo").disabled = !step;
  byId("redo").disabled = step === states.length - 1;
  drawChoice();
}

// Playing

function play(start, end, place) {
  [player.currentTime, stopAt, chosen] = [start, end, place];
  player.play().catch(() => {}); // which only means that it was stopped before it began
  drawChoice();
  reveal(start);
}

function playTurn(place) {
  const turn = state().turns[place];
  if (!turn) return;
  play(turn.start, turn.end, place);
  say(turnButtons[place].title);
}

function reveal(time) {
  const left = lanes.clientWidth * time / data.seconds - scroller.scrollLeft;
  if (left < 0 || left > 0.95 * scroller.clientWidth) scroller.scrollLeft += left - scroller.clientWidth / 4;
}

function follow() {
  const time = player.currentTime;
  byId("now").style.left = `min(${percent(time)}, 100% - 2px)`;
  if (stopAt !== null && time >= stopAt) player.pause();
  const span = wordSpans[words.findLastIndex(word => word.start <= time + 0.01 && time < word.end + 0.3)];
  if (span !== currentSpan) {
    currentSpan?.classList.remove("current");
    (currentSpan = span)?.classList.add("current");
    if (span && !player.paused) showWord(span);
  }
  if (!player.paused) reveal(time);
}

function showWord(span) {
  const top = document.querySelector("header").getBoundingClientRect().bottom, box = span.getBoundingClientRect();
  if (box.top < top || box.bottom > innerHeight) scrollBy(0, box.top - top - (innerHeight - top) / 4);
}

function zoomBy(factor, at = player.currentTime) {
  const offset = () => lanes.clientWidth * at / data.seconds, left = offset() - scroller.scrollLeft;
  zoom = Math.max(1, Math.min(zoom * factor, MOST_PIXELS_PER_SECOND * data.seconds / scroller.clientWidth));
  lanes.style.width = `${100 * zoom}%`;
  scroller.scrollLeft = offset() - left;
  reveal(at);
  drawTicks();
}

// Editing

function edit(next, message) {
  states.splice(++step, Infinity, next);
  draw();
  say(`${message} It is not saved yet.`);
}

function travel(steps) {
  if (!states[step + steps]) return;
  if (states[step + steps].turns.length !== state().turns.length) chosen = null;
  step += steps;
  draw();
  say(steps < 0 ? "Undone." : "Redone.");
}

function ask(question, first, isPossible, use) {
  const answer = byId("answer");
  byId("question").textContent = question;
  answer.value = first;
  (answer.oninput = () => answer.setCustomValidity(isPossible(tidy(answer.value)) ? "" : "That name is not possible here."))();
  dialog.querySelector("form").onsubmit = () => { use(tidy(answer.value)); };
  dialog.showModal();
  answer.select();
}

const isName = name => name && !/^(unknown|no-speech|\d+)$/i.test(name);

function rename(speaker) {
  const old = state().names[speaker];
  ask(`Rename ${old} to`, old, isName, name => edit(renamed(state(), speaker, name), `${old} is now ${name}.`));
}

function merge(speaker) {
  const old = state().names[speaker], isOther = name => name !== old && talkTimes(state()).some(row => row.name === name);
  ask(`Merge ${old} into`, "", isOther, name => edit(renamed(state(), speaker, name), `${old} is now part of ${name}.`));
}

function give(name) {
  const turn = state().turns[chosen];
  if (turn && name) edit(withTurnsGiven(state(), each => each === turn, name), `The turn is now ${name}'s.`);
}

function cutHere() {
  const time = Math.round(100 * player.currentTime) / 100;
  if (!canCut(state().turns[chosen], time)) return say("Stop the sound within the turn, at the place to cut.");
  edit(cut(state(), chosen++, time), "The turn is cut, and its second part is chosen.");
}

function save() {
  const download = `${data.title}.labels.txt`, href = URL.createObjectURL(new Blob([labelFile(savedState = state())]));
  element("a", {download, href}).click();
  const use = byId("index") ? "sid-archive correct" : "sid-diarize --labels or sid-enroll --labels";
  say(`Saved ${download} among your downloads. Give it to ${use}.`);
}

function move(steps) {
  const next = state().turns.findIndex(turn => turn.end > player.currentTime);
  playTurn(chosen === null ? next : chosen + steps);
}

// Controls

const askForOwner = () => ask("Give the turn to", "", isName, give);
const CLICKS = {
  "cut": cutHere,
  "rename": () => rename(state().turns[chosen].speaker),
  "merge": () => merge(state().turns[chosen].speaker),
  "undo": () => travel(-1),
  "redo": () => travel(1),
  "zoom-in": () => zoomBy(2),
  "zoom-out": () => zoomBy(1 / 2),
  "save": save,
  "cancel": () => dialog.close(),
};
const BUTTON_KEYS = {c: "cut", r: "rename", m: "merge", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out"};
const CONTROL_KEYS = {z: "undo", y: "redo", s: "save"};

function actionOf(event) {
  const key = event.key.toLowerCase(), press = id => id && (() => byId(id).click());
  if (event.ctrlKey || event.metaKey) return press(key === "z" && event.shiftKey ? "redo" : CONTROL_KEYS[key]);
  if (event.altKey) return null;
  if (/^[1-9]$/.test(key)) return () => give(talkTimes(state())[key - 1]?.name);
  if (key === " " && !event.target.closest("audio, summary, .tools")) return () => player.paused ? player.play() : player.pause();
  return {arrowleft: () => move(-1), arrowright: () => move(1), g: chosen !== null && askForOwner}[key] ?? press(BUTTON_KEYS[key]);
}

for (const [id, action] of Object.entries(CLICKS)) {
  byId(id).onclick = event => {
    if (event.detail) event.target.blur(); // so that Space goes on playing and stopping
    action();
  };
}
byId("give").onchange = ({target}) => {
  const speaker = target.value;
  target.blur();
  drawChoice();
  speaker === "new" ? askForOwner() : give(state().names[speaker]);
};
onkeydown = event => {
  const action = !dialog.open && actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
};
const timeAt = event => data.seconds * (event.clientX - lanes.getBoundingClientRect().left) / lanes.clientWidth;
lanes.onclick = event => { if (!event.target.closest("button")) [player.currentTime, stopAt] = [timeAt(event), null]; };
scroller.addEventListener("wheel", event => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoomBy(event.deltaY < 0 ? 1.25 : 0.8, timeAt(event));
}, {passive: false});
scroller.onscroll = onresize = drawTicks;
player.onpause = () => {
  if (player.paused) stopAt = null;
  drawChoice();
};
onbeforeunload = event => { if (state() !== savedState) event.preventDefault(); };

const sound = atob(byId("sound").textContent), bytes = new Uint8Array(sound.length);
for (let at = 0; at < sound.length; at++) bytes[at] = sound.charCodeAt(at);
player.src = URL.createObjectURL(new Blob([bytes], {type: "audio/mpeg"}));
draw();
if (!data.turns.length) say("Nobody speaks in this recording.");
setInterval(follow, FRAME_MILLISECONDS);
