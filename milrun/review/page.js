// Asking about instances. A mark is [bag, at, label, answer], as in marks_file.py, and a question lacks the answer.

const POLL_MILLISECONDS = 500;
const review = { status: page.review.status, question: null, failure: "", lines: [], turn: Promise.resolve() };

const withToken = (path) => `${path}${location.search}`;
const bagNumbered = (number) => page.bags.find((bag) => bag.number === number);
const rowAt = (bag, at) => bag?.rows.find((row) => row.at === at);
const isAbout = (mark, [bag, at, label]) => mark[0] === bag && mark[1] === at && (label === undefined || mark[2] === label);
const columnOf = (label) => (page.labels.length ? label + 1 : 0);

async function ask(path, body) {
  const sent = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(withToken(path), sent).catch(() => null);
  if (!response || response.status === 403) {
    throw new Error("milrun review has stopped. Start it again and open its new address; the earlier answers are kept.");
  }
  const content = await response.json().catch(() => ({ error: `milrun review failed (${response.status}).` }));
  if (!response.ok) throw new Error(content.error);
  return content;
}

// One request at a time, so that a late reply never hides a newer one.
function inTurn(work, failureStart) {
  const fail = (error) => {
    // A failed poll must not hide that an answer was lost.
    if (failureStart || !review.failure) review.failure = failureStart + error.message;
  };
  review.turn = review.turn.then(work).catch(fail).then(showStatus);
  return review.turn;
}

// What is shown

function askedElement(row) {
  if (row.text !== undefined) return make("p", { dir: "auto" }, row.text || "(empty)");
  if (row.image !== undefined) return rowPicture(row);
  const values = page.features.map((name, at) => [name, row.features[at]]);
  const place = page.kind === "map" ? [["x", row.x], ["y", row.y]] : [];
  const term = ([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, String(value ?? "–")));
  return make("dl", {}, ...[...place, ...values].map(term));
}

function showQuestion(question) {
  review.question = question;
  for (const id of ["answer-key", "answer-not", "answer-skip"]) byId(id).disabled = !question;
  byId("asked").replaceChildren();
  if (!question) return byId("question").replaceChildren("There is nothing to ask now. Click an instance to mark it.");
  const bag = bagNumbered(question[0]);
  const row = rowAt(bag, question[1]);
  const name = (text) => make("b", {}, make("bdi", {}, text));
  byId("asked").append(askedElement(row));
  byId("question").replaceChildren("Is ", name(row.id), " of ", name(bag.id), " key for ", chip(page.review.labels[question[2]]), "?");
  if (state.bag === bag && state.column === columnOf(question[2])) return showRemarks(true);
  Object.assign(state, { bag, column: columnOf(question[2]) });
  showAll();
  if (state.bag === bag) return;
  Object.assign(state, { bag, filter: "all", search: "" });
  showAll();
}

function nextQuestion() {
  const isOpen = (question) => !review.status.marks.some((mark) => isAbout(mark, question));
  const open = page.review.questions.filter((question) => isOpen(question) && bagNumbered(question[0]));
  showQuestion(open.find(([bag]) => matches.includes(bagNumbered(bag))) ?? open[0] ?? null);
}

function remarks(bag, row) {
  const marks = review.status.marks.filter((mark) => isAbout(mark, [bag.number, row.at]));
  const answered = [...new Map(marks.map((mark) => [mark[2], mark])).values()].map((mark) => {
    const conflict = review.status.conflicts.find(([about]) => isAbout(about, mark))?.[1];
    const words = `${mark[3]}${page.labels.length ? ` for ${page.review.labels[mark[2]]}` : ""}${conflict ? " ≠" : ""}`;
    return make("bdi", { className: conflict ? "answered conflict" : "answered", title: conflict ?? "Your answer" }, words);
  });
  const moved = row.moved && make("span", { className: "moved" }, row.moved > 0 ? "▲ now key" : "▼ was key");
  return answered.length ? answered : present([moved || null]);
}

function showRemarks(reveal = false) {
  review.lines = review.lines.filter(([element]) => element.isConnected);
  for (const [element, bag, row] of review.lines) {
    const isAsked = !!review.question && isAbout(review.question, [bag.number, row.at]);
    element.classList.toggle("asked", isAsked);
    element.querySelector(".remarks").replaceChildren(...remarks(bag, row));
    if (isAsked) element.onpointerenter?.();
    if (isAsked && reveal && innerWidth > 800) element.scrollIntoView({ block: "nearest" });
  }
}

function showStatus() {
  const { marks, conflicts, file, saved, error, is_refitting } = review.status;
  const { gained, lost, has_learned } = page.review;
  const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
  byId("progress").textContent = `${plural(marks.length, "answer")} in ${file}.`;
  byId("changes").textContent = is_refitting
    ? "Refitting…"
    : has_learned ? `Refitted: ${count(gained)} became key, and ${count(lost)} ceased to be.` : "";
  byId("saved").textContent = saved ? `Saved as ${saved}.` : "";
  byId("undo").disabled = !marks.length;
  byId("save").disabled = !!saved || marks.every((mark) => mark[3] === "skip");
  const conflict = marks.length && conflicts.find(([about]) => isAbout(about, marks.at(-1)))?.[1];
  const others = conflicts.length ? `${plural(conflicts.length, "answer")} against a bag's label: see the filter.` : "";
  byId("trouble").textContent = review.failure || error || conflict || others;
}

// What the person does

function change(path, body, then) {
  return inTurn(async () => {
    const mark = body();
    if (!mark) return;
    Object.assign(review, { status: await ask(path, mark), failure: "" });
    then?.(mark);
    showRemarks();
  }, "Not saved. ");
}

// An answer is about the question that was on the screen, never about one that arrived after the key was pressed.
function answer(word) {
  const { question } = review;
  change("answer", () => question && question === review.question && [...question, word], nextQuestion);
}

function undo() {
  const askAgain = (mark) => rowAt(bagNumbered(mark[0]), mark[1]) && showQuestion(mark.slice(0, 3));
  change("undo", () => review.status.marks.at(-1), askAgain);
}

// Brings the refitted scores, and the answers of other tabs.
async function refresh() {
  const status = await ask("status");
  const hasNewMarks = JSON.stringify(status.marks) !== JSON.stringify(review.status.marks);
  review.status = status;
  if (!review.failure.startsWith("Not saved")) review.failure = "";
  if (hasNewMarks) showRemarks();
  return status.version !== page.review.version;
}

function adopt(values) {
  const [asked, { scrollTop }] = [review.question, byId("bags")];
  const askedRow = asked && rowAt(bagNumbered(asked[0]), asked[1]);
  page = values;
  state.bag = state.bag && bagNumbered(state.bag.number);
  const askedBag = asked && bagNumbered(asked[0]);
  if (askedBag && !rowAt(askedBag, asked[1])) askedBag.rows.push(askedRow);
  showAll();
  if (!askedBag) nextQuestion();
  else if (askedBag !== state.bag) byId("bags").scrollTop = scrollTop;
}

async function poll() {
  let isOutdated = false;
  await inTurn(async () => (isOutdated = await refresh()), "");
  if (isOutdated) await ask("values").then(adopt).then(showStatus, () => {});
  setTimeout(poll, POLL_MILLISECONDS);
}

const ACTIONS = { y: () => answer("key"), n: () => answer("not key"), s: () => answer("skip"), u: undo };

Object.assign(hooks, {
  address: (image) => image !== undefined && withToken(`pictures/${image}`),
  filters: () => [
    ["marked", "With answers", (bag) => review.status.marks.some((mark) => mark[0] === bag.number)],
    ["changed", "Changed by answers", (bag) => bag.moved],
    ["against", "Answers against the label", (bag) => review.status.conflicts.some(([mark]) => mark[0] === bag.number)],
  ],
  decorate(bag, lines) {
    for (const [row, element] of lines) {
      const holder = make("span", { className: "remarks" });
      if (element.tagName === "TR") element.append(make("td", {}, holder));
      else if (element.tagName === "FIGURE") element.lastChild.append(holder);
      else element.firstChild.after(holder);
      element.classList.add("askable");
      const label = state.column ? state.column - 1 : Math.max(0, page.labels.indexOf(row.label));
      element.onclick = ({ target }) => target.closest(".picture") || showQuestion([bag.number, row.at, label]);
      review.lines.push([element, bag, row]);
    }
    showRemarks(true);
  },
  onKey({ key, repeat }) {
    const action = Object.hasOwn(ACTIONS, key.toLowerCase()) && ACTIONS[key.toLowerCase()];
    if (action && !repeat) action();
    return !!action;
  },
  onStart() {
    Object.entries({ "answer-key": "y", "answer-not": "n", "answer-skip": "s", undo: "u" }).forEach(
      ([id, key]) => (byId(id).onclick = ACTIONS[key]),
    );
    byId("save").onclick = () => change("save", () => ({}));
    byId("filter").hidden = false;
    nextQuestion();
    showStatus();
    poll();
  },
});
