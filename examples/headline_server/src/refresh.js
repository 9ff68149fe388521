// Replaces the figures in place, since reloading the page would lose its scroll position and focus.
async function refresh() {
  const live = document.getElementById("live");
  let fresh = null;
  try {
    const response = await fetch("/results", { signal: AbortSignal.timeout(5000) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    fresh = page.getElementById("live");
  } catch {
    // The notice below says so, and the next round tries again.
  }
  document.getElementById("offline").hidden = fresh !== null;
  // A reader who has selected some of the figures is about to copy them.
  const selection = getSelection();
  const held = !selection.isCollapsed && selection.containsNode(live, true);
  document.getElementById("selected").hidden = !held;
  if (fresh && !held) {
    live.replaceChildren(...fresh.childNodes);
  }
  setTimeout(refresh, 2000);
}
setTimeout(refresh, 2000);
