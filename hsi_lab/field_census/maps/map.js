// Draws the data of page.py. The map's units are metres. Names are only ever set as text.
const byId = (id) => document.getElementById(id);
const { colours, layers } = JSON.parse(byId("data").textContent);
const map = byId("map");
const slider = byId("round");
const PALM_PX = 11;
const POINT_PX = 9;
const ROOM_FOR_A_NAME_PX = 28;
const ZOOM_STEP = 1.6;

let layer, chosen, drag;
let view = { x: 0, y: 0, metresPerPx: 1 };

function add(parent, tag, attributes, text = "") {
  const element = document.createElementNS(map.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function showLayer() {
  layer = layers[byId("layer").selectedIndex];
  chosen = undefined;
  slider.max = layer.steps.length - 1;
  slider.value = slider.max;
  byId("blocks").replaceChildren();
  for (const block of layer.blocks) {
    const [cx, cy] = block.middle;
    block.element = block.path ? add(byId("blocks"), "path", { d: block.path }) : add(byId("blocks"), "circle", { cx, cy });
    block.element.onclick = () => drag?.hasMoved || choose(block);
  }
  fit([0, 0, ...layer.size]);
}

function choose(block) {
  chosen = block;
  fit(block.bounds);
}

function fit([left, top, right, bottom]) {
  const across = Math.max(right - left, 300) / map.clientWidth;
  const down = Math.max(bottom - top, 300) / map.clientHeight;
  view = { x: (left + right) / 2, y: (top + bottom) / 2, metresPerPx: 1.15 * Math.max(across, down) };
  draw();
}

function zoom(factor) {
  view.metresPerPx = Math.min(Math.max(view.metresPerPx / factor, 0.05), 5000);
  draw();
}

function stepBy(rounds) {
  slider.valueAsNumber += rounds;
  draw();
}

function frame() {
  const width = map.clientWidth * view.metresPerPx;
  const height = map.clientHeight * view.metresPerPx;
  const [left, top] = [view.x - width / 2, view.y - height / 2];
  map.setAttribute("viewBox", [left, top, width, height].join(" "));
  return [left, top, left + width, top + height];
}

function draw() {
  const step = slider.valueAsNumber;
  const [left, top, right, bottom] = frame();
  byId("day").textContent = layer.steps[step];
  byId("about").textContent = byId("about").dataset.hint;
  byId("marks").replaceChildren();
  for (const block of layer.blocks) {
    const round = block.rounds.findLast((each) => each.step <= step);
    block.element.setAttribute("fill", colours[round?.status ?? "uncounted"]);
    block.element.classList.toggle("earlier", Boolean(round) && round.step < step);
    block.element.classList.toggle("chosen", block === chosen);
    if (!block.path) block.element.setAttribute("r", POINT_PX * view.metresPerPx);
    if (block === chosen) byId("about").textContent = round ? `${block.name}: ${round.text}` : block.name;
    const [west, north, east, south] = block.bounds;
    if (east >= left && west <= right && south >= top && north <= bottom) drawMarks(block, round?.palms ?? []);
  }
  const barM = 10 ** Math.floor(Math.log10(150 * view.metresPerPx));
  byId("bar").style.width = `${barM / view.metresPerPx}px`;
  byId("scale").textContent = barM < 1000 ? `${barM} m` : `${barM / 1000} km`;
}

function drawMarks(block, palms) {
  const px = view.metresPerPx;
  const [west, north, east, south] = block.bounds;
  const sidePx = (block.path ? Math.sqrt((east - west) * (south - north)) : 400) / px;
  const isRoomy = sidePx / Math.sqrt(palms.length) > 2 * PALM_PX;
  for (const [cx, cy, count, isHot, isEstimated, name] of palms) {
    if (!isRoomy && !isHot) continue;
    const palm = add(byId("marks"), "g", {});
    palm.classList.toggle("hot", Boolean(isHot));
    palm.classList.toggle("estimated", Boolean(isEstimated));
    palm.onclick = () => drag?.hasMoved || choose(block);
    add(palm, "title", {}, `${name}: ${count}`);
    add(palm, "circle", { cx, cy, r: (isRoomy ? PALM_PX : 2.5) * px });
    if (isRoomy) add(palm, "text", { x: cx, y: cy, "font-size": 11 * px }, Math.round(count));
  }
  if (sidePx > ROOM_FOR_A_NAME_PX) {
    const [x, middle] = block.middle;
    const y = isRoomy && palms.length && block.path ? north + 8 * px : middle + (block.path ? 0 : 20 * px);
    add(byId("marks"), "text", { x, y, class: "name", "font-size": 12 * px }, block.name);
  }
}

map.onpointerdown = (event) => (drag = { x: event.clientX, y: event.clientY, from: { ...view } });
map.onpointermove = (event) => {
  if (!drag || !event.buttons || !event.isPrimary) return;
  const [across, down] = [event.clientX - drag.x, event.clientY - drag.y];
  drag.hasMoved ||= Math.hypot(across, down) > 6;
  view.x = drag.from.x - across * view.metresPerPx;
  view.y = drag.from.y - down * view.metresPerPx;
  frame();
};
map.onpointerup = () => drag?.hasMoved && draw();
map.onwheel = (event) => zoom(event.deltaY < 0 ? 1.2 : 1 / 1.2);
byId("closer").onclick = () => zoom(ZOOM_STEP);
byId("further").onclick = () => zoom(1 / ZOOM_STEP);
byId("earlier").onclick = () => stepBy(-1);
byId("later").onclick = () => stepBy(1);
byId("layer").onchange = showLayer;
slider.oninput = draw;
showLayer();
new ResizeObserver(draw).observe(map);
