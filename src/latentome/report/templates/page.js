// The page reads without any of this. Users' names reach it only through textContent and fillText.
function element(tag, parent, text = "") {
  const made = parent.appendChild(document.createElement(tag));
  made.textContent = text;
  return made;
}

function whiteCanvas(width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "white";
  pen.fillRect(0, 0, width, height);
  return [canvas, pen];
}

function canvasOf(image) {
  const [canvas, pen] = whiteCanvas(3 * image.naturalWidth, 3 * image.naturalHeight);
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas;
}

function offerPng(figure) {
  const save = figure.querySelector(".save");
  save.append(" or ");
  element("button", save, "PNG").addEventListener("click", () => {
    const canvas = figure.querySelector("#explorer") ? mapsWithKeys() : canvasOf(figure.querySelector("img"));
    Object.assign(document.createElement("a"), { download: `${figure.dataset.name}.png`, href: canvas.toDataURL() }).click();
  });
}

function cueScrolling(box) {
  const cue = box.nextElementSibling;
  const update = () => {
    const sideways = box.scrollWidth > box.clientWidth + 1;
    const down = box.scrollHeight > box.clientHeight + 1;
    cue.textContent = `Scroll ${[down && "down", sideways && "sideways"].filter(Boolean).join(" and ")} for the rest.`;
    cue.style.display = sideways || down ? "block" : "none";
  };
  box.classList.add("cued");
  const observer = new ResizeObserver(update);
  observer.observe(box);
  observer.observe(box.firstElementChild);
}

function offerSearch(label) {
  const rows = [...label.parentElement.querySelectorAll("tbody tr")];
  const input = label.querySelector("input");
  // R and some spreadsheets turn the hyphens of a name into dots.
  const plain = (text) => text.trim().toLowerCase().replace(/[._-]/g, "-");
  const texts = rows.map((row) => [...row.cells].map((cell) => plain(cell.textContent)));
  input.addEventListener("input", () => {
    const wanted = plain(input.value);
    rows.forEach((row, place) => (row.hidden = !texts[place].some((text) => text.includes(wanted))));
    const count = rows.filter((row) => !row.hidden).length;
    label.querySelector("output").textContent = wanted ? `${count} of ${rows.length} match "${input.value}"` : "";
  });
  label.hidden = false;
}

document.querySelectorAll(".picture").forEach(offerPng);
document.querySelectorAll(".scroll").forEach(cueScrolling);
document.querySelectorAll("#search").forEach(offerSearch);
