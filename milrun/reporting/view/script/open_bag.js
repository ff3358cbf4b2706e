// The open bag. A view gives its element, and `lines`: each row that it lists, with that row's element.

function rowFigure(row) {
  const score = row.scores[state.column];
  return (page.signed && score > 0 ? "+" : "") + figure(score, scoreDigits());
}

const rowMeter = (row) => meter(rowFigure(row), shareOf(levelOf(row)));
const rowChip = (row) => state.column === 0 && row.label !== undefined && row.label !== "" && chip(row.label);
const rowPicture = (row) => picture(hooks.address(row.image), row.id);

function textView(bag) {
  const element = make("div", { className: "texts" });
  const rows = rankedRows(bag).sort((a, b) => a.at - b.at);
  const lines = rows.map((row, index) => {
    const skipped = row.at - (rows[index - 1]?.at ?? -1) - 1;
    if (skipped) element.append(note(`… ${count(skipped)} left out`));
    const words = make("p", { dir: "auto" }, ...marked(row.text));
    const line = make("div", { className: "text" }, words, rowChip(row), rowMeter(row));
    line.style.setProperty("--share", `${100 * shareOf(levelOf(row))}%`);
    return [row, element.appendChild(line)];
  });
  return { element, lines };
}

function galleryView(bag) {
  const lines = rankedRows(bag).map((row, rank) => {
    const line = make("div", { className: "line" }, `${rank + 1}.`, rowChip(row), rowMeter(row));
    return [row, make("figure", {}, rowPicture(row), make("figcaption", {}, line, make("bdi", {}, ...marked(row.id))))];
  });
  return { element: make("div", { className: "gallery" }, ...lines.map(([, card]) => card)), lines };
}

function tableView(bag) {
  const rows = rankedRows(bag);
  const place = ["x", "y"].map((axis) => [axis, (row) => String(row[axis])]);
  const columns = present([
    ["Rank", (row, rank) => String(rank + 1)],
    rows[0].image !== undefined && ["", rowPicture, "thumbnail"],
    ...(page.kind === "map" ? place : [["Instance", (row) => make("bdi", {}, ...marked(row.id)), "words"]]),
    rowChip(rows[0]) && ["Label", rowChip, "words"],
    [page.signed ? "Effect" : "Score", rowMeter],
    "evidence" in rows[0] && state.column === 0 && ["Evidence", (row) => figure(row.evidence[0])],
    ...(page.kind === "map" ? [] : page.features.map((name, at) => [name, (row) => String(row.features[at] ?? "–")])),
  ]);
  const cells = (tag, content) =>
    make("tr", {}, ...columns.map((column) => make(tag, { className: column[2] ?? "" }, content(column))));
  const lines = rows.map((row, rank) => [row, cells("td", ([, cell]) => cell(row, rank))]);
  const head = make("thead", {}, cells("th", ([name]) => name));
  const table = make("table", {}, head, make("tbody", {}, ...lines.map(([, line]) => line)));
  return { element: make("div", { className: "sideways" }, table), lines };
}

const VIEWS = {
  text: textView,
  gallery: galleryView,
  table: tableView,
  map: mapView,
  bags: () => ({ element: note("This model scores whole bags, and says nothing of their instances."), lines: [] }),
};

function facts(bag) {
  const fact = (...parts) => make("span", {}, ...parts);
  const value = make("b", {}, bagFigure(bag.shown[state.column]));
  const truth = bag.truth !== undefined && make("bdi", { className: bag.wrong ? "wrong" : "" }, bag.truth || "no label");
  return [
    !page.signed && fact("Predicted ", ...(bag.labels.length ? bag.labels.map(chip) : ["no label"])),
    fact(make("bdi", {}, page.signed ? `Predicted ${page.measure}` : measureName()), " ", value),
    bag.interval && fact(`90% interval ${bag.interval.map(bagFigure).join(" to ")}`),
    truth && fact("In the data: ", truth),
  ];
}

let latestRequest = 0;
let highlight = () => {};

async function showBag(bag) {
  const article = byId("bag");
  const request = ++latestRequest;
  const view = bag && (await VIEWS[page.kind](bag));
  if (request !== latestRequest) return;
  highlight = () => {};
  if (!bag) return article.replaceChildren(note("No bag matches."));
  const tally = make("span", { id: "tally" });
  const scrollTop = article.dataset.bag === bag.id ? article.scrollTop : 0;
  const heading = make("h2", {}, make("bdi", {}, ...marked(bag.id)));
  article.replaceChildren(heading, make("p", { className: "facts" }, ...facts(bag), tally), view.element);
  if (page.stops && view.lines.length < bag.size) {
    const end = page.signed && state.column ? "lowest" : "highest";
    const listed = note(`Listed: the ${count(view.lines.length)} ${end}-scoring of ${count(bag.size)} ${page.noun}.`);
    (view.element.querySelector(".sideways") ?? article).append(listed);
  }
  Object.assign(article, { scrollTop }).dataset.bag = bag.id;
  if (!page.stops) return;
  const counted = view.cells ?? view.lines.map(([row]) => row);
  const noun = bag.map?.merged > 1 ? "cells" : counted.length < bag.size ? `listed ${page.noun}` : page.noun;
  highlight = () => {
    const isHighlighted = highlighter();
    for (const [row, element] of view.lines) {
      element.classList.toggle("key", isHighlighted(row));
      element.classList.toggle("lowers", lowers(row));
    }
    const number = make("b", {}, count(counted.filter(isHighlighted).length));
    tally.replaceChildren(number, ` of ${count(counted.length)} ${noun} highlighted`);
    view.draw?.();
  };
  highlight();
  hooks.decorate(bag, view.lines);
}
