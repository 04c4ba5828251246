// The server renders every page. This adds keys, copying, local times and following the files.
"use strict";

const PAUSE = 1500; // milliseconds between looks at the files, at least
const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const root = document.documentElement;

try {
  root.dataset.theme = localStorage.theme ?? "";
} catch {
  // A browser may refuse storage. The theme then lasts for one page.
}

const actions = {
  theme() {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = isDark ? "light" : "dark";
    try {
      localStorage.theme = root.dataset.theme;
    } catch {}
  },
  keys: () => one("#keys").showModal(),
};

const keys = {
  j: () => step(1),
  k: () => step(-1),
  c: () => (one("[data-copy]", document.activeElement.closest("[data-item]") ?? one("main")))?.click(),
  t: actions.theme,
  "?": actions.keys,
  "/": () => (one("#q") ? one("#q").select() : one("[data-pages^=tasks]").click()),
};

function step(by) {
  const items = all("[data-item]");
  const at = items.indexOf(document.activeElement.closest("[data-item]"));
  items[Math.max(0, Math.min(at + by, items.length - 1))]?.focus();
}

async function copy(button) {
  const label = (button.dataset.label ??= button.textContent);
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Not allowed";
  }
  setTimeout(() => (button.textContent = label), 1500);
}

function localTimes() {
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  for (const time of all("time")) {
    const date = new Date(time.dateTime);
    if (!isNaN(date)) time.textContent = format.format(date);
  }
}

function centreGraph() {
  const canvas = one("#canvas");
  if (canvas) canvas.scrollLeft = (canvas.scrollWidth - canvas.clientWidth) / 2;
}

function traceLines(event) {
  const name = event.target.closest?.("[data-node]")?.dataset.node;
  for (const line of all(".line")) line.classList.toggle("lit", line.dataset.ends.split(" ").includes(name));
}

// Put new content in place, keeping what the reader has opened, scrolled to, focused and typed.
function replaceMain(fresh) {
  const main = one("main");
  const focused = main.contains(document.activeElement) ? document.activeElement : null;
  const opened = all("details[id]", main).map((each) => [each.id, each.open]);
  const scrolled = one("#canvas")?.scrollLeft;
  const caret = [focused?.selectionStart, focused?.selectionEnd];
  main.replaceChildren(...fresh.childNodes);
  for (const [id, open] of opened) document.getElementById(id)?.toggleAttribute("open", open);
  if (scrolled === undefined) centreGraph();
  else one("#canvas")?.scrollTo(scrolled, 0);
  const twin = focused?.id ? document.getElementById(focused.id) : all("a", main).find((a) => a.href === focused?.href);
  if (twin && focused?.type === "search") {
    twin.value = focused.value;
    twin.setSelectionRange(...caret);
  }
  if (focused) twin?.focus({ preventScroll: true });
  localTimes();
}

let latest = 0;

async function refresh() {
  const mine = ++latest;
  let state = "";
  try {
    const reply = await fetch(location.href, { headers: { "If-None-Match": `"${document.body.dataset.version}"` } });
    const text = await reply.text();
    if (reply.status !== 304 && mine === latest) {
      const page = new DOMParser().parseFromString(text, "text/html");
      replaceMain(one("main", page));
      document.title = page.title;
      document.body.dataset.version = page.body.dataset.version;
    }
  } catch {
    state = "lost";
  }
  const pulse = one("#pulse");
  if (pulse.className !== state) pulse.textContent = state ? "Not connected" : "Following the files";
  pulse.className = state;
}

// A slow page is asked for less often, so that an open tab costs little.
async function follow() {
  const began = performance.now();
  const isBusy = !getSelection().isCollapsed || (CSS.supports("selector(:open)") && one("select:open"));
  if (!document.hidden && !isBusy) await refresh();
  setTimeout(follow, Math.max(PAUSE, 15 * (performance.now() - began)));
}

// What an export does in its own way.
const door = {
  filter(query) {
    history.replaceState(null, "", query ? `?${query}` : location.pathname);
    refresh();
  },
  start() {
    localTimes();
    centreGraph();
    setTimeout(follow, PAUSE);
  },
};

function filter(form) {
  door.filter(String(new URLSearchParams([...new FormData(form)].filter(([, value]) => value))));
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") {
      event.preventDefault();
      event.target.blur();
    }
    return;
  }
  const section = all("[data-pages]")[event.key - 1];
  const action = section ? () => section.click() : keys[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
});

addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.copy) copy(button);
  else if (button?.dataset.action) actions[button.dataset.action]();
  else if (event.target.matches("dialog")) event.target.close();
  else if (event.target.matches(".skip")) {
    event.preventDefault();
    one("main").focus();
  }
});

let typing;
addEventListener("input", () => {
  clearTimeout(typing);
  latest++; // a reply on its way is for the old filters
  const form = one("form");
  typing = setTimeout(() => filter(form), 150);
});
addEventListener("submit", (event) => {
  event.preventDefault();
  filter(event.target);
});
addEventListener("mouseover", traceLines);
addEventListener("focusin", traceLines);

addEventListener("DOMContentLoaded", () => door.start());
