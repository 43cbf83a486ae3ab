// Users' names reach the page only through textContent and fillText.
const data = JSON.parse(document.getElementById("map-data").textContent);
const selector = document.getElementById("colouring");
const SIZE = 1100;
const MISSING = 255;
const bytes = (encoded) => Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0));

function element(tag, parent, text = "") {
  const made = parent.appendChild(document.createElement(tag));
  made.textContent = text;
  return made;
}

function draw(layer) {
  const panel = element("div", document.getElementById("maps"));
  element("strong", panel, layer.title);
  const canvas = element("canvas", panel);
  canvas.width = canvas.height = SIZE;
  const pen = canvas.getContext("2d");
  const shades = layer.colours ?? data.ramp;
  const codes = bytes(layer.codes);
  const place = (share) => 25 + share * (SIZE - 50);
  codes.forEach((code, point) => {
    pen.fillStyle = code === MISSING ? "#ececec" : shades[code];
    pen.beginPath();
    pen.arc(place(data.x[point]), SIZE - place(data.y[point]), codes.length < 500 ? 9 : 5.5, 0, 2 * Math.PI);
    pen.fill();
  });
  Object.assign(pen, { font: "19px sans-serif", textAlign: "center", lineWidth: 5, strokeStyle: "white", fillStyle: "black" });
  const written = [];
  for (const [name, x, y] of layer.tags ?? []) {
    const half = pen.measureText(name).width / 2 + 4;
    const at = [Math.min(Math.max(place(x), half), SIZE - half), SIZE - place(y)];
    if (written.some(([left, top, width]) => Math.abs(left - at[0]) < width + half && Math.abs(top - at[1]) < 22)) continue;
    written.push([...at, half]);
    pen.strokeText(name, ...at);
    pen.fillText(name, ...at);
  }
  const key = element("div", panel);
  key.className = "key";
  for (const [name, code] of layer.key) {
    const entry = element("span", key);
    element("i", entry).style.background = shades[code];
    entry.append(name);
  }
}

function show() {
  document.getElementById("maps").replaceChildren();
  data.colourings[selector.selectedIndex].layers.forEach(draw);
}

data.colourings.forEach((colouring) => element("option", selector, colouring.name));
selector.addEventListener("change", show);
show();
