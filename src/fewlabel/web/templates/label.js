// Users' text only ever becomes text nodes, never markup.
const KEYS = [..."1234567890"];
const MOST_BUTTONS = 200;
const POLL_MILLISECONDS = 1000;
const LARGEST_GLYPH = 64;
const STALE = 409; // Another tab was first.

const $ = (id) => document.getElementById(id);
const address = (path) => path + location.search; // The query holds the token.
const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

let question = null;
let classes = [];
let cursor = 0; // Among the search's results.
let waiting = false;
let turn = 0;
// Each tab undoes only its own answers.
const answered = JSON.parse(sessionStorage.getItem(location.search)) ?? [];

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function say(message, failed = false) {
  $("status").textContent = message;
  $("status").classList.toggle("failed", failed);
}

// Talking to the server

async function request(path, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(address(path), options).catch(() => {
    throw new Error("The server has stopped. Run fewlabel label again: saved labels are kept.");
  });
  const reply = await response.json().catch(() => ({ detail: "The server failed." }));
  if (!response.ok) throw Object.assign(new Error(reply.detail), { status: response.status });
  return reply;
}

// A key that is pressed before the next item shows would label an item that nobody has seen.
async function move(path, body, confirm = () => {}) {
  if (waiting) return;
  waiting = true;
  turn += 1;
  try {
    const reply = await request(path, body);
    confirm();
    sessionStorage.setItem(location.search, JSON.stringify(answered));
    closeSearch();
    showQuestion(reply.question);
    showProgress(reply.progress);
    showClasses();
  } catch (error) {
    say(error.message, true);
    if (error.status === STALE && path === "undo") answered.pop();
    else if (error.status === STALE) setTimeout(move, 0, "next", {});
  } finally {
    waiting = false;
  }
}

function answer(label) {
  if (!question) return;
  const { row, id } = question;
  move(label === undefined ? "skip" : "answer", { row, label }, () => {
    answered.push(row);
    say(label === undefined ? `Skipped ${id}.` : `Saved ${id} as ${label}.`);
  });
}

function undo() {
  if (!answered.length) return;
  move("undo", { row: answered.at(-1), showing: question?.row }, () => {
    answered.pop();
    say("Undone.");
  });
}

async function write() {
  $("write").disabled = $("report").hidden = true;
  $("written").textContent = "Working…";
  try {
    $("written").textContent = (await request("write", {})).summary;
    $("report").hidden = false;
  } catch (error) {
    $("written").textContent = error.message;
  } finally {
    $("write").disabled = false;
  }
}

async function poll() {
  const askedAt = turn;
  const progress = waiting ? null : await request("progress").catch(() => null);
  if (progress && askedAt === turn) {
    const before = JSON.stringify(classes);
    showProgress(progress);
    if (JSON.stringify(classes) !== before) showClasses();
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

// Showing

function showQuestion(next) {
  question = next;
  $("id").textContent = question ? `Item ${question.id}` : "";
  const hint = question?.guess ? "Enter takes the guess" : "";
  $("picked").textContent = question?.picked === "random" ? "Random check: no guess" : hint;
  $("content").replaceChildren(...(question ? parts(question) : ["Every item has an answer."]));
  $("content").scrollTop = 0;
  $("skip").disabled = !question;
  $("undo").disabled = !answered.length;
}

function* parts({ row, id, pictures, texts, cells }) {
  const images = pictures.map((number) => {
    const image = Object.assign(new Image(), { src: address(`picture/${row}/${number}`), alt: id });
    image.onload = () => image.classList.toggle("glyph", image.naturalWidth <= LARGEST_GLYPH);
    image.onerror = () => image.replaceWith(element("p", "soft", "This picture can no longer be read."));
    return image;
  });
  if (images.length) yield element("div", "pictures", ...images);
  for (const [name, text] of texts) {
    const title = texts.length > 1 ? [element("p", "soft", name)] : [];
    yield element("div", "", ...title, Object.assign(element("p", "text", text), { dir: "auto" }));
  }
  const pair = ([name, value]) =>
    element("div", "", element("dt", "soft", name), element("dd", "", value || "–"));
  if (cells.length) yield element("dl", "", ...cells.map(pair));
}

function showProgress({ items, classes: counts, estimate, warnings, change, is_learning }) {
  classes = counts;
  $("labelled").textContent = counts.reduce((sum, [, count]) => sum + count, 0).toLocaleString();
  $("total").textContent = `of ${items.toLocaleString()}`;
  $("learning").classList.toggle("busy", is_learning);
  $("accuracy").textContent = estimate ? percent(estimate.accuracy) : "–";
  $("interval").hidden = !estimate;
  ["low", "accuracy", "high"].forEach((end) => $("interval").style.setProperty(`--${end}`, estimate?.[end]));
  const basis = estimate?.basis === "random sample" ? "Measured on random items." : "Judged from your own labels.";
  $("warnings").textContent = warnings.join(" ");
  $("range").textContent = estimate
    ? `${percent(estimate.low)} to ${percent(estimate.high)}, with 90% certainty. ${basis}`
    : "It takes a few labels of each class, and a random check.";
  $("verdict").textContent = change?.is_plateau ? "More labels have stopped helping" : "Keep going";
  $("verdict").classList.toggle("plateau", Boolean(change?.is_plateau));
  $("change").textContent = change
    ? `Your last ${change.labels} labels changed ${percent(change.share, 1)} of the predictions.`
    : "This will say when more labels no longer change the predictions.";
}

// A class that is named by a digit has that key. The others take the free keys in turn.
function classKeys() {
  const names = classes.map(([name]) => name);
  // Among many numbered classes, 1 may be the start of 12, so digits go to the search.
  if (names.length > KEYS.length && names.some((name) => /^\d\d+$/.test(name))) return new Map();
  const free = KEYS.filter((key) => !names.includes(key));
  return new Map(names.map((name) => [name, KEYS.includes(name) ? name : free.shift()]));
}

// The classes on offer, and the position of the one that Enter gives.
function offer() {
  const typed = $("search").value.trim();
  if (!typed) return [classes, classes.findIndex(([name]) => name === question?.guess)];
  const fold = (text) => text.toLowerCase().replaceAll("_", " ");
  const rank = ([name]) => (name === typed ? -2 : fold(name) === fold(typed) ? -1 : fold(name).indexOf(fold(typed)));
  const found = classes.filter(([name]) => fold(name).includes(fold(typed)));
  found.sort((one, other) => rank(one) - rank(other));
  const offered = found.slice(0, MOST_BUTTONS - 1);
  if (found[0]?.[0] !== typed) offered.push([typed, null]);
  return [offered, ((cursor % offered.length) + offered.length) % offered.length];
}

function showClasses() {
  const [offered, chosen] = offer();
  const keys = $("search").value ? new Map() : classKeys();
  const buttons = offered.map(([name, count], position) => {
    if (position >= MOST_BUTTONS && position !== chosen) return [];
    const key = (text) => (text ? [element("kbd", "", text)] : []);
    const button = element(
      "button",
      position === chosen ? "chosen" : "",
      ...key(keys.get(name)),
      element("span", "name", ...name.split(/(?<=_)/).flatMap((word) => [word, element("wbr", "")])),
      ...key(position === chosen && "Enter"),
      element("span", "count soft", count === null ? "new class" : count.toLocaleString()),
    );
    return Object.assign(button, { disabled: !question, onclick: () => answer(name) });
  });
  const help = element("p", "soft", "There are no classes yet. Type this item's class and press Enter.");
  $("classes").replaceChildren(...(offered.length ? buttons.flat() : [help]));
  const { offsetTop = 0 } = $("classes").querySelector(".chosen") ?? {};
  $("classes").scrollTop = offsetTop - $("classes").offsetTop - $("classes").clientHeight / 2;
}

// The keyboard

function closeSearch() {
  $("search").value = "";
  $("search").blur();
  cursor = 0;
}

function answerChosen() {
  const [offered, chosen] = offer();
  if (chosen >= 0) answer(offered[chosen][0]);
}

function searchAction(key) {
  const step = (by) => () => {
    cursor += by;
    showClasses();
  };
  const leave = () => {
    closeSearch();
    showClasses();
  };
  return { Enter: answerChosen, ArrowDown: step(1), ArrowUp: step(-1), Escape: leave }[key];
}

function pageAction(key) {
  const [name] = [...classKeys()].find(([, itsKey]) => itsKey === key) ?? [];
  if (name !== undefined) return () => answer(name);
  const skip = () => answer(undefined);
  return { " ": skip, Backspace: undo, Enter: answerChosen, "/": () => $("search").focus() }[key];
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const pressesButton = event.target.matches("button, a") && ["Enter", " "].includes(event.key);
  if (pressesButton) return;
  const action = (event.target === $("search") ? searchAction : pageAction)(event.key);
  if (action) {
    event.preventDefault();
    if (!event.repeat) action();
  } else if (event.key.length === 1) {
    $("search").focus(); // The letter then lands in the box.
  }
});

// After a click, Space must skip, and not press the same button again.
document.addEventListener("click", (event) => event.detail && event.target.closest("button, a")?.blur());
$("search").oninput = () => {
  cursor = 0;
  showClasses();
};
$("skip").onclick = () => answer(undefined);
$("undo").onclick = undo;
$("write").onclick = write;
$("report").href = address("report");
await move("next", {});
poll();
