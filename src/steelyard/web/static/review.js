// Review works without this. It adds the keys, and saves without leaving the page, so that the reader keeps their place.
const problem = document.querySelector("#problem");
const itemOf = (page) => page.querySelector("#sitting")?.dataset.item;
// Keys that were pressed while a score was being saved.
const waiting = [];
let busy = false;

function press(key) {
  const typed = document.querySelector("[name=typed]");
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (control?.matches("input")) control.focus();
  else if (control) control.click();
  else if (typed && key === "enter") typed.form.requestSubmit();
  else if (typed && /^\d$/.test(key)) typed.value += key;
}

function show(page, address) {
  if (itemOf(page) === itemOf(document) && itemOf(page)) {
    // The anchors stay unfolded for one answer's dimensions, and fold away to let the next be read.
    page.querySelector("#unfolded")?.toggleAttribute("checked", !!document.querySelector("#unfolded:checked"));
    for (const part of page.querySelectorAll("[data-part]")) {
      document.querySelector(`[data-part=${part.dataset.part}]`).replaceWith(part);
    }
  } else {
    // No key may score an answer that was not yet on the screen.
    waiting.splice(0, Infinity, ...waiting.filter((key) => key === "u"));
    for (const part of ["[data-part=progress]", "#sitting", ".settings"]) {
      document.querySelector(part).replaceWith(page.querySelector(part));
    }
    scrollTo(0, 0);
  }
  history.replaceState(null, "", address);
  document.querySelector("[name=typed]")?.focus({ preventScroll: true });
  const said = document.querySelectorAll("#saved, #sitting :is(#asking, .empty) h2");
  document.querySelector("#spoken").textContent = [...said].map((each) => each.textContent).join(". ");
}

function fail(message) {
  waiting.length = 0;
  Object.assign(problem, { hidden: false, textContent: message ?? problem.dataset.lost });
  problem.scrollIntoView({ block: "nearest" });
}

async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  const reply = await fetch(form.action, { method: "POST", body });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (itemOf(page) === undefined) return fail(page.querySelector("main p")?.textContent);
  problem.hidden = true;
  show(page, reply.url);
}

addEventListener("submit", async (event) => {
  event.preventDefault();
  if (busy) return;
  busy = true;
  await send(event.target, event.submitter).catch(() => fail());
  busy = false;
  while (waiting.length && !busy) press(waiting.shift());
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const key = event.key.normalize("NFKC").toLowerCase();
  if (event.target.name === "note") {
    if (key !== "enter" && key !== "escape") return;
    event.preventDefault();
    event.target.blur();
    return document.querySelector("[name=typed]")?.focus();
  }
  const ours = document.querySelector(`[data-key="${CSS.escape(key)}"]`) || (busy && /^(\d|u|enter)$/.test(key));
  if (!ours) return;
  event.preventDefault();
  if (event.repeat) return;
  if (busy) waiting.push(key);
  else press(key);
});
