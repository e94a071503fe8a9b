// The server draws everything. This only moves the selection, and passes keys on as clicks.
const $ = (selector) => document.querySelector(selector);
const selected = () => $("li.selected");
let turn = Promise.resolve(); // one thing at a time, so that a quick key labels what it was meant for

function inTurn(work) {
  turn = turn.then(work).catch((error) => ($("#problem").textContent = error.message));
}

async function ask(path, options) {
  const answer = await fetch(path, options).catch(() => null);
  if (!answer?.ok) throw new Error(answer ? await answer.text() : "quorad review has stopped.");
  return answer;
}

async function select(item) {
  if (!item) return;
  selected()?.classList.remove("selected");
  item.classList.add("selected");
  item.scrollIntoView({ block: "nearest" });
  $("#decision").classList.add("loading");
  $("#decision").innerHTML = await (await ask(`decision?${new URLSearchParams({ id: item.dataset.id })}`)).text();
  $("#decision").classList.remove("loading");
}

async function showWorkshop() {
  $("#workshop").innerHTML = await (await ask("workshop")).text();
  if ($("[data-busy='1']")) setTimeout(() => inTurn(showWorkshop), 400);
}

async function press(button) {
  if (!button || button.disabled) return;
  $("#problem").textContent = "";
  const { action = "label", label } = button.dataset;
  const body = JSON.stringify({ id: selected()?.dataset.id, label });
  const done = await (await ask(action, { method: "POST", headers: { "Content-Type": "application/json" }, body })).json();
  const item = [...document.querySelectorAll("li")].find(({ dataset }) => dataset.id === done.id);
  if (item) item.querySelector(".given").textContent = done.label;
  await showWorkshop();
  if (action === "label") await select(item.nextElementSibling);
  if (action === "undo") await select(item);
}

document.addEventListener("click", ({ target }) => {
  const [button, item] = [target.closest("button"), target.closest("li")];
  button?.blur();
  inTurn(() => (item ? select(item) : press(button)));
});
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("select") || (event.key === "Enter" && event.target.matches("a, button"))) return;
  const step = { j: "next", ArrowDown: "next", k: "previous", ArrowUp: "previous" }[event.key];
  if (step) event.preventDefault();
  inTurn(() => (step ? select(selected()?.[`${step}ElementSibling`]) : press($(`[data-key="${CSS.escape(event.key)}"]`))));
});
$("form").addEventListener("change", ({ currentTarget }) => currentTarget.submit());
inTurn(() => select($("li")));
inTurn(showWorkshop);
