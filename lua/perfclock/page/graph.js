// Zoom and search in an SVG flame graph. Each frame is a group: a title, a box and perhaps a label.
const MARGIN = 16;
const CHARACTER = 6.7;
const SLACK = 0.002; // positions are rounded

const search = document.getElementById("search");
const details = document.getElementById("details");
const HINT = "Click a frame to zoom in, and the lowest to zoom out.";

const frames = new Map();
for (const group of document.getElementById("frames").children) {
  const [title, box] = group.children;
  const [x, y, width] = ["x", "y", "width"].map((name) => Number(box.getAttribute(name)));
  const name = title.textContent.replace(/ \([\d,]+ (sample|wait)s?, [^(]*%\)( in .*)?$/, "");
  frames.set(group, { group, title: title.textContent, name, box, x, y, width });
}
const [root] = frames.values();

function place(frame, x, width) {
  frame.box.setAttribute("x", x);
  frame.box.setAttribute("width", width);
  frame.group.children[2]?.remove();
  const room = Math.floor((width - 6) / CHARACTER);
  if (room < 3) return;
  const label = document.createElementNS(frame.box.namespaceURI, "text");
  label.setAttribute("x", x + 3);
  label.setAttribute("y", frame.y + 13);
  label.textContent = frame.name.length > room ? `${frame.name.slice(0, room - 1)}…` : frame.name;
  frame.group.append(label);
}

function covers(outer, inner) {
  return outer.x <= inner.x + SLACK && inner.x + inner.width <= outer.x + outer.width + SLACK;
}

function zoom(focus) {
  const scale = root.width / focus.width;
  for (const frame of frames.values()) {
    const outer = frame.y > focus.y;
    const shown = outer ? covers(frame, focus) : covers(focus, frame);
    frame.group.classList.toggle("hidden", !shown);
    frame.group.classList.toggle("outer", outer);
    if (shown && outer) place(frame, MARGIN, root.width);
    else if (shown) place(frame, MARGIN + (frame.x - focus.x) * scale, frame.width * scale);
  }
}

// Parents come first, so a match within another is counted once.
function highlight(text) {
  let matched = 0;
  let end = 0;
  for (const frame of frames.values()) {
    const matches = text !== "" && frame.name.toLowerCase().includes(text.toLowerCase());
    frame.group.classList.toggle("match", matches);
    if (!matches || frame.x < end - SLACK) continue;
    matched += frame.width;
    end = frame.x + frame.width;
  }
  const share = ((100 * matched) / root.width).toFixed(1);
  search.textContent = text ? `${text}: ${share}% in frames wide enough to draw` : "Search";
}

search.addEventListener("click", () => highlight(prompt("Find frames that contain") ?? ""));
root.group.parentNode.addEventListener("click", (event) => {
  zoom(frames.get(event.target.parentNode));
});
document.addEventListener("pointerover", (event) => {
  details.textContent = frames.get(event.target.parentNode)?.title ?? HINT;
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  zoom(root);
  highlight("");
});
search.textContent = "Search";
details.textContent = HINT;
