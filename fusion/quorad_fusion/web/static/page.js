// Changes only what differs, so that open decisions, focus and scroll stay where they are.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (!old.attributes) return void (old.data = fresh.data);
  for (const name of old.getAttributeNames())
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const wanted = [...fresh.childNodes];
  for (const child of [...old.children])
    if (child.id && !wanted.some(({ id }) => id === child.id)) child.remove();
  wanted.forEach((child, n) => {
    const here = old.childNodes[n];
    if (here && (here.id || "") === (child.id || "")) update(here, child);
    else old.insertBefore(child, here ?? null);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

async function refresh() {
  try {
    const answer = await fetch(location.pathname, { signal: AbortSignal.timeout(4000) });
    if (!answer.ok) throw new Error(answer.statusText);
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    update(document.querySelector("main"), fresh.querySelector("main"));
    document.title = fresh.title;
    document.body.classList.remove("lost");
  } catch {
    document.title = "Lost the service · Quorad";
    document.body.classList.add("lost");
  }
  setTimeout(refresh, 500);
}

refresh();
