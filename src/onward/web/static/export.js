// An export has no server. It holds its pages by address, and its tasks as data, which this shows.

const ROWS = 200;
let content; // {pages, tasks, labels}
const byId = new Map();

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), className && { className });
  made.append(...children.flat(3).filter(Boolean));
  return made;
}

// Only for what the exporter has escaped.
const markup = (html) => Object.assign(document.createElement("template"), { innerHTML: html }).content;
const link = (address, ...rest) => Object.assign(element("a", ...rest), { href: `#${address}` });
const badge = ({ standings: [name] }) => element("span", `badge ${name}`, content.labels[name] ?? name);
const code = (text) => element("code", "", text);

function row(task) {
  const title = element("span", "title", markup(task.html.title));
  const made = link(`task?id=${task.id}`, "row task", element("span", "id", task.id), title, badge(task));
  made.dataset.item = "";
  return made;
}

function listTasks(query, limit = ROWS) {
  const words = (query.q ?? "").toLowerCase().split(/\s+/);
  const found = content.tasks.filter(
    (task) =>
      (!query.milestone || task.milestone === query.milestone) &&
      (!query.standing || task.standings.includes(query.standing)) &&
      words.every((word) => task.words.includes(word)),
  );
  const count = `${found.length.toLocaleString("en")} task${found.length === 1 ? "" : "s"}`;
  const more = Object.assign(element("button", "", "Show more"), { onclick: () => listTasks(query, 5 * limit) });
  const foot = found.length > limit ? [element("span", "", `The first ${limit} of ${count}`), more] : element("span", "", count);
  const rows = found.length ? element("div", "panel rows", found.slice(0, limit).map(row)) : "";
  one("#results").replaceChildren(rows, element("nav", "pager", foot));
}

function taskPage(task) {
  const { title, remark, brief, notes } = task.html;
  const prose = (heading, html) => html && [element("h2", "", heading), element("div", "panel prose", markup(html))];
  const fact = (label, values) => values.length && [element("dt", "", label), values.map((each) => element("dd", "", each))];
  const related = (name, other = byId.get(name)) =>
    other ? [link(`task?id=${name}`, "id", name), " ", markup(other.html.title), " ", badge(other)] : element("span", "id", name);
  const event = ({ tone, summary, detail, actor, at }) => {
    const time = at && Object.assign(element("time"), { dateTime: at });
    const said = element("div", "", element("b", "", summary), detail && element("p", "", detail));
    return element("li", tone, said, element("small", "", actor, actor && at && " · ", time));
  };
  const crumbs = [link(`milestone?id=${task.milestone}`, "", task.milestone), " / ", element("span", "id", task.id), " ", badge(task)];
  const story = [
    remark && element("p", task.standings.includes("review") ? "notice warn" : "notice", markup(remark)),
    task.standings[0] === "claimed" && element("p", "notice", "This is marked as done, but Onward has not seen its checks pass."),
    prose("Brief", brief),
    prose("Notes", notes),
    element("h2", "", "Latest events"),
    task.events.length ? element("ol", "panel events", task.events.map(event)) : element("p", "none", "Onward has recorded no work on this task."),
  ];
  const facts = [
    fact("Checks", task.checks.map(code)),
    fact("Scope", task.scope.map(code)),
    fact("Depends on", task.after.map((name) => related(name))),
    fact("Needed by", content.tasks.filter((each) => each.after.includes(task.id)).map((each) => related(each.id))),
    fact("Row", [code(task.row)]),
  ];
  const details = element("aside", "", element("h2", "", "Details"), element("dl", "panel facts", facts));
  return [
    element("header", "head", element("p", "crumbs", crumbs), element("h1", "", markup(title))),
    element("div", "split", element("section", "", story), details),
  ];
}

function route() {
  const address = location.hash.slice(1);
  let [page, asked] = address.split("?");
  const query = Object.fromEntries(new URLSearchParams(asked));
  const task = page === "task" && byId.get(query.id);
  const known = [address, page === "tasks" && page, "plan"].find((each) => Object.hasOwn(content.pages, each));
  page = task ? page : known.split("?")[0];
  one("main").replaceChildren(...(task ? taskPage(task) : [markup(content.pages[known])]));
  for (const field of all("form [name]")) field.value = query[field.name] ?? "";
  if (one("#results")) listTasks(page === "milestone" ? { milestone: query.id } : query);
  for (const each of all("[data-pages]")) each.ariaCurrent = each.dataset.pages.split(" ").includes(page) ? "page" : null;
  document.title = `${one("h1").textContent} · ${document.body.dataset.export}`;
  scrollTo(0, 0);
  localTimes();
  centreGraph();
}

door.filter = (query) => {
  history.replaceState(null, "", query ? `#tasks?${query}` : "#tasks");
  listTasks(Object.fromEntries(new URLSearchParams(query)));
};

door.start = async () => {
  const bytes = Uint8Array.from(atob(one("#content").content.textContent), (letter) => letter.charCodeAt(0));
  content = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  for (const task of content.tasks.toReversed()) byId.set(task.id, task);
  addEventListener("hashchange", route);
  route();
};
