// An area's page, reached from a what-if: say what that scenario does here.
function whatIf(data) {
  const notice = document.getElementById("scenario");
  const { areas } = recounter(data).recount(state.read());
  const here = areas.find(({ contest }) => contest.address === notice.dataset.address);
  notice.querySelector("span").textContent = `${here.verdict}.`;
}

if (state.read().has("share")) {
  const notice = document.getElementById("scenario");
  const onerror = () => (notice.querySelector("span").textContent = "the recount did not load.");
  for (const src of JSON.parse(notice.dataset.scripts)) {
    document.head.append(Object.assign(document.createElement("script"), { src, async: false, onerror }));
  }
  notice.querySelector("a").search = location.search;
  notice.hidden = false;
}
