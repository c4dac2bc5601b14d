// The item browser. The address holds its view, so that Back, a reload and a shared link all work.
const PAGE = 25;
const byId = (id) => document.getElementById(id);
const form = byId("controls");
const controls = [...form.elements];
const valueOf = (control) => (control.type === "checkbox" ? control.checked : control.value);
const inControls = () => Object.fromEntries(controls.map((one) => [one.name, valueOf(one)]));
const DEFAULTS = { ...inControls(), page: 1 };
let view = DEFAULTS;
let beingTyped = null;

function toControls(wanted) {
  for (const control of controls) {
    const value = wanted[control.name];
    if (control.type === "checkbox") control.checked = String(value) === "true";
    else if (control.value !== value) control.value = value;
    if (control.selectedIndex === -1) control.value = DEFAULTS[control.name]; // no such option
  }
}

function statusOf({ set, items }) {
  const count = (number) => number.toLocaleString("en");
  const [first, last] = [(view.page - 1) * PAGE + 1, Math.min(view.page * PAGE, items.length)];
  const order = data.ofVotes[view.sort] ?? `${data.metrics[view.sort]} of ${view.recipe}`;
  const range = `Items ${count(first)} to ${count(last)} of ${count(items.length)}, by ${order}.`;
  const sample =
    ` The page holds ${count(set.uids.length)} of the set's ${count(set.total)} items: the first ` +
    `${data.extremes} in every order, and evenly spaced others. Filters see only those.`;
  return (items.length ? range : "No item matches.") + (set.uids.length < set.total ? sample : "");
}

// A shared address may come from an earlier report.
function absences(wanted) {
  const absent = ["gold", "recipe", "sort"].filter((key) => wanted[key] !== view[key]);
  return absent.map((key) => `This report has no “${wanted[key]}”. `).join("");
}

function show(wanted) {
  toControls(wanted);
  const selection = select(inControls());
  const { set, items } = selection;
  const pages = Math.ceil(items.length / PAGE);
  view = { ...inControls(), page: Math.max(1, Math.min(parseInt(wanted.page) || 1, pages)) };
  const visible = items.slice((view.page - 1) * PAGE, view.page * PAGE);
  byId("list").replaceChildren(...visible.map((item) => article(selection, item, view)));
  byId("status").textContent = absences(wanted) + statusOf(selection);
  byId("previous").disabled = view.page === 1;
  byId("next").disabled = view.page >= pages;
  byId("download").disabled = !items.length;
  byId("download").textContent = `Download these ${items.length.toLocaleString("en")} as CSV`;
  byId("all-labels").hidden = set.labels.length <= MOST_LABELS;
  form.elements.recipe.disabled = view.sort in data.ofVotes;
}

// All the keystrokes in one field are one step of the history.
function go(wanted, field = null) {
  show(wanted);
  const changed = Object.entries(view).filter(([key, value]) => value !== DEFAULTS[key]);
  const address = Object.assign(new URL(location), { search: new URLSearchParams(changed), hash: "items" });
  if (field && field === beingTyped) history.replaceState(null, "", address);
  else if (address.href !== location.href) history.pushState(null, "", address);
  beingTyped = field;
}

function showAddress() {
  beingTyped = null;
  show({ ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.search)) });
}

const highest = (sort) => go({ ...DEFAULTS, gold: view.gold, recipe: view.recipe, sort });
form.addEventListener("input", ({ target }) =>
  go({ ...inControls(), page: 1 }, ["search", "number"].includes(target.type) ? target : null),
);
form.addEventListener("submit", (event) => event.preventDefault());
for (const button of document.querySelectorAll("button[data-sort]")) {
  button.addEventListener("click", () => highest(button.dataset.sort));
}
byId("previous").addEventListener("click", () => go({ ...view, page: view.page - 1 }));
byId("next").addEventListener("click", () => go({ ...view, page: view.page + 1 }));
byId("download").addEventListener("click", () => download(select(view)));
addEventListener("popstate", showAddress);
showAddress();
