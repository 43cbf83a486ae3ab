// A map with a menu of colourings, as explorer.py lays out its data.
const data = JSON.parse(document.getElementById("map-data").textContent);
const explorer = document.getElementById("explorer");
const selector = document.getElementById("colouring");
const pointed = document.getElementById("pointed");
const SIZE = 1100;
const MISSING = 255;
const bytes = (encoded) => Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0));
const place = (share) => 30 + share * (SIZE - 60);
const shadesOf = (layer) => layer.colours ?? data.ramp;
const shownLayers = () => data.colourings[selector.selectedIndex].layers;

function drawMap(layer, canvas) {
  const [x, y] = data.planes[layer.plane];
  const pen = canvas.getContext("2d");
  const codes = bytes(layer.codes);
  const order = [...codes.keys()];
  // The highest levels are drawn last, or the many dots without a gene would hide those with it.
  if (!layer.colours) order.sort((first, second) => ((codes[first] + 1) % 256) - ((codes[second] + 1) % 256));
  for (const dot of order) {
    pen.fillStyle = codes[dot] === MISSING ? "#ececec" : shadesOf(layer)[codes[dot]];
    pen.beginPath();
    pen.arc(place(x[dot]), SIZE - place(y[dot]), codes.length < 1000 ? 9 : 5.5, 0, 2 * Math.PI);
    pen.fill();
  }
  // Tags keep their size on the screen, however small the map is.
  const size = Math.min(38, (16 * SIZE) / canvas.clientWidth);
  Object.assign(pen, { font: `bold ${size}px sans-serif`, textAlign: "center", textBaseline: "middle" });
  Object.assign(pen, { lineWidth: size / 3, lineJoin: "round", strokeStyle: "white", fillStyle: "black" });
  for (const [tag, across, up] of layer.tags ?? []) {
    pen.strokeText(tag, place(across), SIZE - place(up));
    pen.fillText(tag, place(across), SIZE - place(up));
  }
}

function addPanel(layer) {
  const panel = element("div", document.getElementById("maps"));
  element("strong", panel, layer.title);
  const canvas = Object.assign(element("canvas", panel), { width: SIZE, height: SIZE });
  for (const kind of ["pointermove", "pointerdown"]) canvas.addEventListener(kind, (event) => identify(event, layer));
  canvas.addEventListener("mouseleave", () => (pointed.hidden = true));
  const key = Object.assign(element("div", panel), { className: "key" });
  for (const [name, code] of layer.key) {
    const entry = element("span", key);
    element("i", entry).style.background = shadesOf(layer)[code];
    entry.append(name);
  }
  return canvas;
}

function show() {
  document.getElementById("maps").replaceChildren();
  pointed.hidden = true;
  shownLayers().map(addPanel).forEach((canvas, number) => drawMap(shownLayers()[number], canvas));
}

function identify(event, layer) {
  const [x, y] = data.planes[layer.plane];
  const scale = SIZE / event.target.clientWidth;
  const distances = x.map((_, dot) => Math.hypot(place(x[dot]) - event.offsetX * scale, SIZE - place(y[dot]) - event.offsetY * scale));
  const nearest = distances.indexOf(Math.min(...distances));
  pointed.hidden = distances[nearest] > 20 * scale;
  const classes = data.colourings.filter((colouring) => colouring.layers[0].names).map(({ name, layers: [own] }) => {
    const code = atob(own.codes).charCodeAt(nearest);
    return code !== MISSING && `${name}: ${own.names[code]}`;
  });
  pointed.textContent = [data.names?.[nearest], ...classes].filter(Boolean).join("\n");
  const frame = explorer.getBoundingClientRect();
  pointed.style.left = `${Math.max(0, Math.min(event.clientX - frame.left + 12, frame.width - 240))}px`;
  pointed.style.top = `${event.clientY - frame.top + 16}px`;
}

// The maps as they are shown, each with its title above and its key below.
function mapsWithKeys() {
  const LINE = 34;
  const layers = shownLayers();
  const lines = Math.ceil(Math.max(...layers.map((layer) => layer.key.length)) / 2);
  const [canvas, pen] = whiteCanvas(SIZE * layers.length, SIZE + LINE * (lines + 3));
  pen.font = "24px sans-serif";
  layers.forEach((layer, number) => {
    const left = number * SIZE;
    pen.fillStyle = "black";
    pen.fillText(layer.title, left + 30, LINE);
    pen.drawImage(document.querySelectorAll("#maps canvas")[number], left, LINE);
    layer.key.forEach(([name, code], entry) => {
      const [across, down] = [left + 30 + Math.floor(entry / lines) * (SIZE / 2), SIZE + LINE * (2 + (entry % lines))];
      pen.fillStyle = shadesOf(layer)[code];
      pen.fillRect(across, down - 20, 22, 22);
      pen.fillStyle = "black";
      pen.fillText(name, across + 30, down);
    });
  });
  return canvas;
}

data.colourings.forEach((colouring) => element("option", selector, colouring.name));
explorer.parentElement.querySelector(".scroll").hidden = true;
explorer.hidden = false;
selector.addEventListener("change", show);
// After Back, a browser may restore the menu without a change event.
addEventListener("pageshow", show);
show();
