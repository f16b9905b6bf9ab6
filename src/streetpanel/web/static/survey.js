// The forms work without this. It adds timing, keys, dragging, preloading and patience with the network.
"use strict";

// The second half of a double click must not answer the next question.
const PAUSE_MS = 300;
const TIMEOUT_MS = 20000;
const DRAG_PIXELS = 10;
const connection = document.getElementById("connection");
let sending = false;
let sentAt = -Infinity;
let shownAt = null;
let grabbed = null;
let hasDragged = false;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const find = (selector) => document.querySelector(`main ${selector}`);

// Repeats `attempt` until it succeeds, as it will once a restarted server is back.
async function persist(attempt, message) {
  for (let tries = 0; ; tries++) {
    try {
      const result = await attempt(tries);
      if (tries) connection.textContent = "";
      return result;
    } catch {
      connection.textContent = message;
      await sleep(Math.min(300 * 2 ** tries, 3000) * (0.5 + Math.random() / 2));
    }
  }
}

function loaded(image) {
  return persist((tries) => {
    if (tries) image.setAttribute("src", image.getAttribute("src"));
    return image.decode();
  }, "Loading the pictures. Trying again…");
}

async function begin(main) {
  const controls = main.querySelectorAll("button, input[type=range]");
  shownAt = null;
  main.setAttribute("aria-busy", "true");
  for (const control of controls) control.disabled = true;
  matchIncomeToCountry();
  const images = [...main.querySelectorAll("img")];
  await Promise.all([sleep(sentAt + PAUSE_MS - performance.now()), ...images.map(loaded)]);
  main.removeAttribute("aria-busy");
  for (const control of controls) control.disabled = false;
  shownAt = performance.now();
  watchSlider(find("input[type=range]"));
  for (const address of main.dataset.preload?.match(/\S+/g) ?? []) new Image().src = address;
}

// A slider's starting place is nobody's answer.
function watchSlider(slider) {
  if (!slider) return;
  slider.setCustomValidity("Please move the slider first.");
  for (const kind of ["input", "change", "pointerdown"]) {
    slider.addEventListener(kind, () => {
      const undecided = "noMiddle" in slider.dataset && slider.value === "50";
      slider.setCustomValidity(undecided ? "Please move the slider to one side." : "");
      slider.classList.add("moved");
      find("output")?.replaceChildren(slider.value);
    });
  }
  slider.focus({ preventScroll: true });
}

// Amounts are offered in the countries that have brackets, and a comparison elsewhere.
function matchIncomeToCountry() {
  const [country, income] = [find("#country"), find("#income_group")];
  if (!income) return;
  const groups = [...income.querySelectorAll("optgroup")];
  const match = () => {
    const own = groups.find((group) => group.dataset.country === country?.value) ?? groups.at(-1);
    for (const group of groups) if (group !== own) group.remove();
    if (!own.isConnected) income.firstElementChild.after(own);
  };
  country?.addEventListener("change", match);
  match();
}

async function nextPage(body) {
  const stop = new AbortController();
  setTimeout(() => stop.abort(), TIMEOUT_MS);
  const reply = await fetch(location.href, { method: "POST", body, signal: stop.signal });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const main = page.querySelector("main");
  if (reply.status >= 500 || reply.status === 429 || !main) throw new Error(reply.status);
  return main;
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (sending || shownAt === null) return;
  sending = true;
  sentAt = performance.now();
  const body = new URLSearchParams(new FormData(event.target));
  if (event.submitter?.name) body.set(event.submitter.name, event.submitter.value);
  if (body.has("seconds")) body.set("seconds", ((sentAt - shownAt) / 1000).toFixed(3));
  event.submitter?.classList.add("chosen");
  for (const control of event.target.elements) control.disabled = true;
  const patience = "Not saved yet. Trying again: please keep this page open…";
  const main = await persist(() => nextPage(body), patience);
  document.querySelector("main").replaceWith(main);
  sending = false;
  scrollTo(0, 0);
  find("h1").focus({ preventScroll: true });
  begin(main);
});

// A slow double click with a mouse can outlast the pause.
document.addEventListener("click", (event) => {
  const isSecond = event.detail === 2 && event.timeStamp - sentAt < 3 * PAUSE_MS;
  if (isSecond && event.pointerType !== "touch" && event.target.closest("button")) {
    event.preventDefault();
  }
  // A drag that ends on the picture where it began is a click too. A key's has no `detail`.
  if (hasDragged && event.detail) event.preventDefault();
});

// Round and round a panorama's views. The first choice shows them all, and is not on the way.
function turn(steps) {
  const views = [...document.getElementsByName("look")].slice(1);
  const now = views.findIndex((view) => view.checked);
  if (views.length) views.at(now < 0 ? Math.min(steps, 0) : (now + steps) % views.length).checked = true;
}

document.addEventListener("pointerdown", (event) => {
  if (!event.isPrimary) return;
  hasDragged = false;
  grabbed = find(".turning") && event.target.closest(".picture") ? event : null;
});

// A drag turns once, at its start, and the view follows the hand.
document.addEventListener("pointermove", (event) => {
  if (event.pointerId !== grabbed?.pointerId || !event.buttons) return;
  const [across, down] = [event.clientX - grabbed.clientX, event.clientY - grabbed.clientY];
  if (Math.hypot(across, down) < DRAG_PIXELS) return;
  hasDragged = true;
  if (Math.abs(across) < Math.abs(down)) return;
  grabbed = null;
  turn(across < 0 ? 1 : -1);
});

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "t" || event.key === "T") turn(event.shiftKey ? -1 : 1);
  // Among the directions, an arrow turns and must not answer.
  if (event.target.name === "look" && event.key.startsWith("Arrow")) return;
  const buttons = [...document.querySelectorAll("button[data-keys]")];
  const button = buttons.find((own) => own.dataset.keys.split(" ").includes(event.key));
  if (!button) return;
  event.preventDefault();
  if (!event.repeat) button.click();
});

begin(document.querySelector("main"));
