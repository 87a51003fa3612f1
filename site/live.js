// Keeps an open page of election night up to date. It polls a small status file, and fetches the
// page's payload when that has a new version. A payload holds HTML that the server rendered, and
// is applied whole or not at all.
"use strict";
{
  const POLL_INTERVAL_MS = 5_000;
  const REQUEST_TIMEOUT_MS = 15_000;
  const HEARTBEAT_TIMEOUT_MS = 180_000;
  const page = { ...document.currentScript.dataset };
  const timeFormat = new Intl.DateTimeFormat("en-GB", { weekday: "short", hour: "2-digit", minute: "2-digit", timeZoneName: "short" });
  // In the order of the payload, as table.js has not yet sorted them.
  const tableRows = [...document.querySelectorAll("#areas tbody tr")];
  const titleSuffix = document.title.slice(document.title.indexOf(" | "));
  let newestStatusTime = 0;
  let heartbeatTime = Date.now();
  let isComplete = false;
  let timer;

  // Patching the document

  function localizeTimes(root) {
    for (const element of root.querySelectorAll("time[datetime*=T], [data-time]"))
      element.textContent = timeFormat.format(new Date(element.dateTime ?? element.dataset.time));
  }

  function parseHtml(html) {
    const template = Object.assign(document.createElement("template"), { innerHTML: html });
    localizeTimes(template.content);
    return template.content;
  }

  const getKey = (node) => `${node.nodeName} ${node.id || node.dataset?.key || ""}`;

  // Existing nodes are reused, so that they keep their focus, selection and scroll offset.
  function patchChildren(parent, source) {
    const available = Map.groupBy(parent.childNodes, getKey);
    const children = [...source.childNodes].map((next) => {
      const current = available.get(getKey(next))?.shift();
      return current ? patchNode(current, next) : next;
    });
    for (const nodes of available.values()) nodes.forEach((node) => node.remove());
    children.forEach((child, index) => {
      if (parent.childNodes[index] !== child) parent.insertBefore(child, parent.childNodes[index] ?? null);
    });
  }

  function patchNode(current, next) {
    if (current.isEqualNode(next)) return current;
    if (current.nodeType !== Node.ELEMENT_NODE) return Object.assign(current, { data: next.data });
    next.toggleAttribute("open", current.hasAttribute("open"));
    for (const name of current.getAttributeNames()) if (!next.hasAttribute(name)) current.removeAttribute(name);
    for (const { name, value } of next.attributes) current.setAttribute(name, value);
    patchChildren(current, next);
    return current;
  }

  function patchRow([party, race, isGain, html], index) {
    const [row, cells] = [tableRows[index], [...parseHtml(html).children]];
    Object.assign(row.dataset, { party, race });
    row.toggleAttribute("data-gain", isGain);
    [...row.cells].slice(-cells.length).forEach((cell, column) => patchNode(cell, cells[column]));
  }

  function applyPayload({ title, regions = {}, map, rows }) {
    if (title) document.title = title + titleSuffix;
    for (const [id, html] of Object.entries(regions)) {
      const region = document.getElementById(id);
      if (region) patchChildren(region, parseHtml(html));
    }
    window.paintMap?.(map.areas.map(([party, rating, verdict]) => ({ party: map.parties[party], rating, verdict })), "");
    if (!rows) return;
    rows.forEach(patchRow);
    state.change({});
  }

  // Runs `change`, and scrolls so that what the reader is looking at stays where it was. Not every
  // browser does that itself.
  function preservePosition(change) {
    const focused = document.activeElement;
    const getTop = (element) => element.getBoundingClientRect().top;
    const candidates = [focused, ...document.querySelectorAll("main :is(h1, h2, h3, p, li, tr, form, .map > svg):not(.rehearsal, thead *)")];
    const anchors = candidates.filter((element) => element.offsetHeight !== 0 && getTop(element) >= 0 && getTop(element) < innerHeight);
    const [tops, isScrolled] = [anchors.map(getTop), scrollY > 0];
    change();
    if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
    // An item of a list may have moved within it, so the anchor is one that most others moved with.
    const shifts = anchors.map((element, index) => (element.isConnected && element.offsetHeight !== 0 ? Math.round(getTop(element) - tops[index]) : null));
    const groups = [...Map.groupBy(shifts.filter((shift) => shift !== null), Number).values()];
    const shift = anchors[0] === focused && shifts[0] !== null ? shifts[0] : groups.sort((a, b) => b.length - a.length)[0]?.[0];
    if (isScrolled && shift) scrollBy(0, shift);
  }

  // Polling

  const request = (url) => fetch(url, { cache: "no-cache", signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });

  async function fetchPayload(version) {
    const blob = await (await request(`${page.directory}${page.payload}.json.gz?${version}`)).blob();
    // Some servers declare a .gz file's encoding, and the browser has then decompressed it.
    const isCompressed = (await blob.slice(0, 1).text()) !== "{";
    return new Response(isCompressed ? blob.stream().pipeThrough(new DecompressionStream("gzip")) : blob).json();
  }

  // It first checks that a whole page with another layout is there, as a failed reload would lose
  // this one, and a cached copy would reload forever.
  async function reloadPage() {
    const response = await request(location.pathname);
    const html = await response.text();
    if (response.ok && html.includes("</html>") && !html.includes(`data-layout="${page.layout}"`)) location.reload();
  }

  async function synchronize() {
    const response = await request(`${page.directory}status.json`);
    // The whole night was rolled back. S3 can answer 403 for a missing object.
    if ([403, 404].includes(response.status)) return reloadPage();
    const status = await response.json();
    // Statuses are ordered by time, as a rollback lowers the number. A page has only its number, so
    // the first status counts only if it is not behind that.
    if (status.time < newestStatusTime) return;
    const version = status.versions[page.payload];
    if (!version) return reloadPage();
    if (!newestStatusTime && status.number < page.number) return void (newestStatusTime = status.time + 0.001);
    newestStatusTime = status.time;
    const payload = version === page.version ? null : await fetchPayload(version);
    if (payload && payload.version !== version) return;
    if (payload && payload.layout !== page.layout) return reloadPage();
    if (payload || status.notices !== page.notices)
      preservePosition(() => {
        if (payload) applyPayload(payload);
        patchChildren(document.getElementById("live-status"), parseHtml(status.notices));
      });
    Object.assign(page, { version, notices: status.notices });
    // The server's clock gives the heartbeat's age, as the reader's may be wrong.
    const serverTime = Date.parse(response.headers.get("Date")) || Date.now();
    heartbeatTime = Date.now() - (serverTime - 1000 * status.time);
    isComplete = status.isComplete;
  }

  async function poll() {
    clearTimeout(timer);
    if (document.hidden) return;
    await synchronize().catch((error) => console.warn(error));
    const notice = document.getElementById("live-stopped");
    const isUpdating = isComplete || Date.now() - heartbeatTime < HEARTBEAT_TIMEOUT_MS;
    if (notice.hidden !== isUpdating) preservePosition(() => (notice.hidden = isUpdating));
    document.documentElement.classList.toggle("live-stopped", !isUpdating);
    clearTimeout(timer);
    timer = setTimeout(poll, isComplete ? HEARTBEAT_TIMEOUT_MS / 3 : POLL_INTERVAL_MS);
  }

  localizeTimes(document);
  // A publisher's copy of notices.html may have the notice of an old daily forecast.
  document.getElementById("stale")?.remove();
  if (location.protocol !== "file:") {
    // The map's and the table's scripts have run by then.
    document.addEventListener("DOMContentLoaded", poll);
    document.addEventListener("visibilitychange", poll);
    addEventListener("online", poll);
  }
}
