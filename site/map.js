// The map: which drawing shows, how far it is zoomed, and which area is chosen. All three are in
// the address. Each area keeps its one link, and a drawing supplies the shapes inside the links.
(() => {
  const FINGER = 22; // pixels: a tap on anything narrower is a guess
  const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const ZOOMS = { "+": 2, "=": 2, "-": 0.5 };
  const map = document.getElementById("map");
  const one = (selector) => map.querySelector(selector);
  const all = (selector) => [...map.querySelectorAll(selector)];
  const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
  const [svg, card] = [one("svg"), one(".map-card")];
  const letters = JSON.parse(one("#map-letters").textContent);

  const areas = [];
  for (const link of all(".areas a")) {
    const [, name, verdict] = link.firstChild.textContent.match(/^(.*):\n(.*)$/s);
    const address = link.getAttribute("href");
    const id = address.match(/([^/]+)\.html$/)[1];
    areas[link.dataset.i] = { link, name, verdict, address, id, letter: letters[link.classList[0].slice(1)] ?? "" };
  }
  const areaAt = (target) => areas[target.closest("a")?.dataset.i];

  // Drawings

  const first = map.dataset.drawing;
  const markup = (node) => node.outerHTML;
  const letterOf = (link) => link.querySelector("text:not([class])");
  const drawings = new Map();
  const requested = new Set();
  let drawing, deepest, frame, chosen, hovered;

  drawings.set(first, {
    name: first,
    size: [svg.viewBox.baseVal.width, svg.viewBox.baseVal.height],
    backdrop: one(".backdrop").innerHTML,
    shapes: all(".areas a").map((link) => [link.dataset.i, [...link.children].slice(1).map(markup).join("")]),
  });

  function load(name) {
    const src = all("[data-script]").find((button) => button.value === name)?.dataset.script;
    if (!src || drawings.has(name) || requested.has(name)) return;
    requested.add(name);
    const onload = () => (one("#map-failed").hidden = drawings.has(name));
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror: onload }));
  }

  function addDrawing(added) {
    drawings.set(added.name, added);
    show(state.read());
  }

  function draw(next) {
    svg.setAttribute("class", next.name);
    one(".backdrop").innerHTML = next.backdrop;
    for (const [number, marks, at] of next.shapes) {
      const { link } = areas[number];
      link.innerHTML = markup(link.firstChild) + marks + (at ? `<text x="${at[0]}" y="${at[1]}"></text>` : "");
      one(".areas").append(link);
      label(areas[number]);
    }
  }

  function measure() {
    for (const area of areas) {
      const { x, y, width, height } = area.link.children[1].getBBox();
      Object.assign(area, { x: x + width / 2, y: y + height / 2, span: Math.min(width, height) });
    }
    deepest = clamp(Math.max(...drawing.size) / 6 / Math.min(...areas.map(({ span }) => span)), 2, 64);
  }

  // Colours and words

  function label({ link, name, verdict, letter }) {
    link.firstChild.textContent = `${name}:\n${verdict}`;
    letterOf(link)?.replaceChildren(letter);
  }

  function paintMap(painted, query) {
    painted.forEach(({ party: { colour, ink, letter }, rating, verdict }, i) => {
      const area = areas[i];
      const look = [colour, letter, rating, verdict].join();
      area.link.setAttribute("href", area.address + query);
      if (look === area.look) return;
      area.link.setAttribute("class", `c${rating}`);
      area.link.style.cssText = `--c:${colour};--on:${ink}`;
      label(Object.assign(area, { look, letter, verdict }));
    });
    showCard();
  }

  function showCard() {
    const area = hovered ?? chosen;
    const [hint, details] = card.children;
    [hint.hidden, details.hidden] = [!!area, !area];
    card.classList.toggle("passing", !!hovered);
    const outline = area ? [...area.link.querySelectorAll("use, path, circle, rect")] : [];
    one(".ring").replaceChildren(...outline.map((shape) => shape.cloneNode()));
    if (!area) return;
    details.style.setProperty("--c", getComputedStyle(area.link).getPropertyValue("--c"));
    details.querySelector("b").textContent = area.name;
    details.querySelector(".verdict").textContent = area.verdict;
    details.querySelector("a").href = area.link.getAttribute("href");
    details.querySelector("a").ariaLabel = `Details for ${area.name}`;
  }

  // Zoom. A frame is a magnification and the point at its centre.

  const pixelsPerUnit = () => svg.getScreenCTM().a;

  function fitted([zoom, ...centre]) {
    zoom = clamp(zoom || 1, 1, deepest);
    return [zoom, ...drawing.size.map((side, k) => clamp(centre[k] || 0, side / zoom / 2, side - side / zoom / 2))];
  }

  function showFrame(wanted) {
    const [zoom, x, y] = (frame = fitted(wanted));
    const [width, height] = drawing.size.map((side) => side / zoom);
    svg.setAttribute("viewBox", [x - width / 2, y - height / 2, width, height].join(" "));
    svg.style.setProperty("--shrink", 1 / zoom);
    map.classList.toggle("zoomed", zoom > 1);
    for (const button of all("[name=zoom]")) button.ariaDisabled = button.value > 1 ? zoom > deepest - 0.1 : zoom === 1;
  }

  const zoomed = (factor, centre = chosen ? [chosen.x, chosen.y] : frame.slice(1)) => [frame[0] * factor, ...centre];

  // The address

  function values(area, wanted = frame) {
    const next = fitted(wanted);
    return { "map-area": area?.id, "map-zoom": next[0] > 1 ? next.map((n) => +n.toFixed(1)).join("_") : null };
  }

  function show(query) {
    load(query.get("map"));
    const next = drawings.get(query.get("map")) ?? drawings.get(first);
    if (next !== drawing) {
      if (drawing) draw(next);
      drawing = next;
      measure();
    }
    for (const button of all("[name=drawing]")) button.ariaPressed = button.value === drawing.name;
    chosen = areas.find(({ id }) => id === query.get("map-area"));
    showFrame((query.get("map-zoom") ?? "").split("_").map(Number));
    showCard();
  }

  const announce = () => (one("#map-spoken").textContent = chosen ? `${chosen.name}: ${chosen.verdict}` : "");

  one(".map-tools").addEventListener("click", ({ target: { name, value } }) => {
    if (name === "zoom") state.change(values(chosen, zoomed(value)));
    if (name !== "drawing") return;
    if (!one("#map-failed").hidden) requested.clear();
    one("#map-failed").hidden = true;
    state.change({ map: value === first ? null : value, "map-zoom": null });
  });

  // Fingers and mice

  let press;
  svg.addEventListener("dragstart", (event) => event.preventDefault());
  svg.addEventListener("pointerdown", ({ clientX, clientY, pointerType }) => {
    press = { clientX, clientY, frame, down: true, finger: pointerType !== "mouse" };
  });
  svg.addEventListener("pointermove", (event) => {
    if (press?.down && event.buttons && event.isPrimary && frame[0] > 1) return drag(event);
    if (event.pointerType === "mouse") hover(areaAt(event.target));
  });
  svg.addEventListener("pointerleave", () => hover());
  for (const end of ["pointerup", "pointercancel"]) {
    addEventListener(end, () => {
      if (press?.down && press.dragged) state.change(values(chosen));
      if (press) press.down = false;
    });
  }

  function hover(area) {
    if (area === hovered) return;
    hovered = area;
    showCard();
  }

  function drag(event) {
    const [dx, dy] = [event.clientX - press.clientX, event.clientY - press.clientY];
    press.dragged ||= Math.hypot(dx, dy) > 6;
    if (!press.dragged) return;
    svg.setPointerCapture(event.pointerId);
    const [zoom, x, y] = press.frame;
    showFrame([zoom, x - dx / pixelsPerUnit(), y - dy / pixelsPerUnit()]);
  }

  // A mouse has already shown the name, so its click follows the link.
  svg.addEventListener("click", (event) => {
    const { dragged, finger } = press ?? {};
    press = null;
    if (dragged || finger) event.preventDefault();
    if (finger && !dragged) tap(areaAt(event.target), event);
  });

  function tap(area, { clientX, clientY }) {
    const width = area?.span * pixelsPerUnit();
    if (width < FINGER && frame[0] < deepest - 0.1) {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
      state.change(values(null, zoomed(Math.max(2, (1.6 * FINGER) / width), [x, y])));
    } else {
      state.change(values(area));
    }
    announce();
  }

  // Keys

  function least(cost) {
    const costs = areas.map(cost);
    const best = Math.min(...costs);
    return best < Infinity ? areas[costs.indexOf(best)] : chosen;
  }

  // The nearest area, counting those that lie off to one side as farther away.
  function towards([dx, dy]) {
    if (!chosen) return least(({ x, y }) => Math.hypot(x - frame[1], y - frame[2]));
    return least(({ x, y }) => {
      const distance = Math.hypot(x - chosen.x, y - chosen.y);
      const aim = ((x - chosen.x) * dx + (y - chosen.y) * dy) / distance;
      return aim > 0.3 ? distance / aim ** 2 : Infinity;
    });
  }

  svg.addEventListener("keydown", (event) => {
    const { key } = event;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    hover();
    if (key in ARROWS) {
      const area = towards(ARROWS[key]);
      state.preview(values(area, zoomed(1, [area.x, area.y])));
      announce();
    } else if (key in ZOOMS) state.preview(values(chosen, zoomed(ZOOMS[key])));
    else if (key === "Escape") state.preview(values(null, [1]));
    else if (key === "Enter" && chosen) card.querySelector("a").click();
    else return;
    event.preventDefault();
  });
  svg.addEventListener("keyup", ({ key }) => {
    if (key in ARROWS || key in ZOOMS || key === "Escape") state.change(values(chosen));
  });

  svg.setAttribute("tabindex", 0);
  svg.setAttribute("role", "application");
  svg.setAttribute("aria-describedby", "map-keys");
  one(".map-tools").hidden = card.hidden = false;
  state.watch(show);
  one("#map-waiting").remove();
  Object.assign(window, { paintMap, addDrawing });
})();
