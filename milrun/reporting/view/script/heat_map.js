// A bag's patches where they lie, over their picture if there is one, beside a table of the highest.

const MAP_PIXELS = 1400;
const VEIL = "#17232f";

// As heat_maps.py packed them: x, y, each column's levels, and each column's keys.
async function unpackedCells(map) {
  const deflated = Uint8Array.from(atob(map.cells), (character) => character.charCodeAt(0));
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  const places = new Float32Array(buffer, 0, 2 * map.count);
  const bytes = new Uint8Array(buffer, 8 * map.count);
  const columns = [...page.starts.keys()];
  return Array.from({ length: map.count }, (_, at) => ({
    corner: [map.corner[0] + places[at], map.corner[1] + places[map.count + at]],
    levels: columns.map((column) => bytes[column * map.count + at]),
    keys: columns.map((column) => bytes[(columns.length + column) * map.count + at]),
  }));
}

function colourOf(cell) {
  const share = shareOf(levelOf(cell));
  return page.colours[Math.round(255 * (page.signed ? 0.5 + (lowers(cell) ? -share : share) / 2 : share))];
}

// What is not highlighted is veiled, so the rest stands out. A picture shows through.
function paint(context, cell, isHighlighted, box, overPicture) {
  const fill = (style, alpha) => Object.assign(context, { fillStyle: style, globalAlpha: alpha }).fillRect(...box);
  const [left, top, width, height] = box;
  const isFramed = overPicture && isHighlighted && width >= 24;
  fill(colourOf(cell), !overPicture ? 1 : isFramed ? 0.08 : isHighlighted ? 0.7 : 0.35);
  if (!isHighlighted) {
    fill(page.signed ? "#ccc" : VEIL, overPicture ? 0.3 : 0.55);
  } else if (isFramed) {
    const line = Math.min(8, width / 10);
    Object.assign(context, { strokeStyle: colourOf(cell), lineWidth: line, globalAlpha: 1 });
    context.strokeRect(left + line / 2, top + line / 2, width - line, height - line);
  }
}

function legendTitle(bag) {
  if (page.signed) return `Effect on the ${page.measure}`;
  if (subject() !== null || !page.labels.length) return `Score for ${subject() ?? "the positive class"}`;
  if (page.several_labels) return "Highest score for any label";
  return page.labels.includes(bag.labels[0]) ? `Score for ${bag.labels[0]}` : "Highest score for another class";
}

function legend(bag) {
  const levels = [...page.stops.keys()];
  const steps = page.signed
    ? [...levels.toReversed().map((level) => [0, level]), ...levels.map((level) => [level, 0])]
    : levels.map((level) => page.starts.map(() => level));
  const scale = make("canvas", { width: steps.length, height: 1 });
  const ends = [page.signed ? -page.stops.at(-1) : page.stops[0], page.stops.at(-1)].map((end) => figure(end, scoreDigits()));
  function draw() {
    const context = scale.getContext("2d");
    steps.forEach((step, at) => {
      const cell = { levels: step };
      paint(context, cell, levelOf(cell) >= thresholdLevel(), [at, 0, 1, 1], false);
    });
  }
  return { element: make("div", { className: "legend" }, make("bdi", {}, legendTitle(bag)), ends[0], scale, ends[1]), draw };
}

async function backdrop(map) {
  const address = hooks.address(map.image);
  const image = address && make("img", { src: address });
  return image?.decode().then(() => image, () => null);
}

async function mapView(bag) {
  const { map } = bag;
  const cells = (await unpackedCells(map)).sort((a, b) => levelOf(a) - levelOf(b));
  const under = await backdrop(map);
  const [frameLeft, frameTop, ...size] = map.frame;
  const zoom = MAP_PIXELS / Math.max(...size);
  const [width, height] = size.map((length) => Math.ceil(length * zoom));
  const canvas = make("canvas", { width, height, role: "img", ariaLabel: "Heat map. The table lists its highest scores." });
  const spot = make("div", { className: "spot", hidden: true });
  const advice = "Point at the map or at a row. Click to enlarge.";
  const readout = note(advice);
  const colourBar = legend(bag);

  function draw() {
    const context = canvas.getContext("2d");
    const isHighlighted = highlighter();
    const span = (from) => Math.max(2, Math.round((from + map.side) * zoom) - Math.round(from * zoom));
    context.reset();
    if (under) context.drawImage(under, 0, 0, width, height);
    for (const cell of !under || byId("show-map").checked ? cells : []) {
      const [left, top] = [cell.corner[0] - frameLeft, cell.corner[1] - frameTop];
      const box = [Math.round(left * zoom), Math.round(top * zoom), span(left), span(top)];
      paint(context, cell, isHighlighted(cell), box, !!under);
    }
    colourBar.draw();
  }

  function pointAt([left, top], side, words) {
    const box = { left: left - frameLeft, top: top - frameTop, width: side, height: side };
    Object.entries(box).forEach(([name, length], at) => (spot.style[name] = `${(100 * length) / size[at % 2]}%`));
    spot.hidden = false;
    readout.textContent = words;
  }

  function stopPointing() {
    spot.hidden = true;
    readout.textContent = advice;
  }

  canvas.onclick = () => enlarge(canvas.toDataURL(), bag.id);
  canvas.onpointerleave = stopPointing;
  canvas.onpointermove = ({ offsetX, offsetY }) => {
    const point = [offsetX, offsetY].map((offset, axis) => map.frame[axis] + (offset * size[0]) / canvas.clientWidth);
    const cell = cells.findLast(({ corner }) => corner.every((from, axis) => from <= point[axis] && point[axis] < from + map.side));
    if (!cell) return stopPointing();
    const [x, y] = cell.corner.map((value) => Number(value.toPrecision(7)));
    const score = figure((lowers(cell) ? -1 : 1) * page.stops[levelOf(cell)], scoreDigits());
    pointAt(cell.corner, map.side, `${under ? "Pixel " : ""}x ${x}, y ${y}: about ${score}`);
  };
  const table = tableView(bag);
  for (const [row, line] of table.lines) {
    line.tabIndex = 0;
    line.onfocus = line.onpointerenter = () => pointAt(row.corner, map.side / map.merged, `x ${row.x}, y ${row.y}: ${rowFigure(row)}`);
    line.onblur = line.onpointerleave = stopPointing;
  }
  const plot = make(
    "figure",
    {},
    make("div", { className: "room" }, make("div", { className: "plot" }, canvas, spot)),
    colourBar.element,
    readout,
    map.merged > 1 && note(`A cell has the highest score of ${map.merged} × ${map.merged} ${page.noun}.`),
  );
  plot.style.setProperty("--aspect", width / height);
  return { element: make("div", { className: "map" }, plot, table.element), lines: table.lines, cells, draw };
}
