// The age of the page. One that comes from `lakegate serve` also follows the lake.

const LEAST_PAUSE = 2000;

const asOf = h('span.note.as-of');
let confirmedAt = new Date(page.generated_at);
let isUnreachable = false;

function showAge() {
  const old = `${age((Date.now() - confirmedAt) / 1000)} ago`;
  asOf.replaceChildren(isUnreachable ? 'No answer since ' : 'As of ', when(confirmedAt.toISOString()), ` · ${old}`);
  asOf.classList.toggle('stale', isUnreachable);
}

/** Each question has the server read the lake, so a slow one is asked less often. */
async function follow() {
  const began = Date.now();
  if (!document.hidden) {
    const reply = await fetch(location.origin + location.pathname, { method: 'HEAD', headers: { 'If-None-Match': page.etag } }).catch(() => null);
    const isBusy = document.activeElement.matches('input') || !getSelection().isCollapsed;
    if (reply?.status === 200 && !isBusy) return location.reload();
    if (reply?.status === 304) confirmedAt = new Date();
    isUnreachable = ![200, 304].includes(reply?.status);
    showAge();
  }
  setTimeout(follow, Math.max(LEAST_PAUSE, (Date.now() - began) * 5));
}

showAge();
setInterval(showAge, 1000);
if (page.etag) setTimeout(follow, LEAST_PAUSE);
