// A static page cannot know when it is being read, so the reader's clock says if it is stale.
{
  const notice = document.getElementById("stale");
  const daysSince = (day) => (Date.now() - new Date(`${day}T24:00`)) / 86_400_000;
  if (notice) {
    const over = daysSince(notice.dataset.pollingDay) > 0;
    notice.hidden = !over && daysSince(notice.dataset.day) <= Number(notice.dataset.days);
    if (over) notice.querySelector("span").hidden = false;
  }
}
