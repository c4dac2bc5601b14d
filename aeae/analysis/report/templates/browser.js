// The item browser. The address holds its view, so that Back, a reload and a shared link all work.
const PAGE = 25;
const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const steps = document.querySelectorAll("button[data-step]");
const form = byId("controls");
const controls = [...form.elements];
const valueOf = (control) => (control.type === "checkbox" ? control.checked : control.value);
const inControls = () => Object.fromEntries(controls.map((one) => [one.name, valueOf(one)]));
const DEFAULTS = { ...inControls(), page: 1 };
let view = DEFAULTS;
let beingTyped = null;
const focusedAt = new Map();

function toControls(wanted) {
  for (const control of controls) {
    const value = wanted[control.name];
    if (control.type === "checkbox") control.checked = String(value) === "true";
    else if (control.value !== value) control.value = value;
    if (control.selectedIndex === -1) control.value = DEFAULTS[control.name]; // no such option
  }
}

// Why the range of human accuracy cannot be used, if it cannot.
function refusal({ least, most }) {
  const name = data.ofVotes.human_accuracy;
  const unread = Number.isNaN(least) ? view.least : Number.isNaN(most) ? view.most : null;
  if (unread) return `${name} is a share from 0 to 1, and “${unread}” is not. Write it as 0.6 or 60%.`;
  return least > most ? `${name} cannot be from ${least} to ${most}. Put the lower number first.` : "";
}

function statusOf({ set, items, range: { least, most } }) {
  if (view.item && items.length) return `One item of ${set.name}.`;
  const [first, last] = [(view.page - 1) * PAGE + 1, Math.min(view.page * PAGE, items.length)];
  const order = data.ofVotes[view.sort] ?? `${data.metrics[view.sort]} of ${view.recipe}`;
  const shown = first === last ? `Item ${count(first)}` : `Items ${count(first)} to ${count(last)}`;
  const none = view.item ? `The page has no item “${view.item}”.` : "No item matches.";
  const place = items.length ? `${shown} of ${count(items.length)}, by ${order}.` : none;
  const range = least > 0 || most < 1 ? ` ${data.ofVotes.human_accuracy} is from ${least} to ${most}.` : "";
  const sample =
    ` The page holds ${count(set.uids.length)} of the set's ${count(set.total)} items: the first ` +
    `${data.extremes} in every order, ${extras.keptItems}and evenly spaced others. Filters see only those.`;
  const gold = data.sets.length > 1 ? ` The gold set is ${set.name}.` : ""; // a menu cannot wrap a long name
  return place + gold + range + (extras.status(set, view) || (set.uids.length < set.total ? sample : ""));
}

// A shared address may come from an earlier report.
function absences(wanted) {
  const absent = ["gold", "recipe", "sort"].filter((key) => wanted[key] !== view[key]);
  return absent.map((key) => `This report has no “${wanted[key]}”. `).join("");
}

function show(wanted) {
  toControls(wanted);
  const selection = select(inControls());
  const { set, items, range } = selection;
  const pages = Math.ceil(items.length / PAGE);
  view = { ...inControls(), page: Math.max(1, Math.min(parseInt(wanted.page) || 1, pages)) };
  const refused = refusal(range);
  const visible = items.slice((view.page - 1) * PAGE, view.page * PAGE);
  extras.show(set, view);
  for (const part of document.querySelectorAll(".of-many")) part.hidden = Boolean(view.item);
  byId("all-items").hidden = !view.item;
  byId("all-items").replaceChildren(link({ gold: set.name }, "Show all the items"));
  byId("list").replaceChildren(...visible.map((item) => article(selection, item, view)));
  byId("status").textContent = absences(wanted) + (refused || statusOf(selection));
  byId("status").classList.toggle("note", Boolean(refused));
  for (const [name, share] of Object.entries(range)) form.elements[name].ariaInvalid = Number.isNaN(share);
  for (const button of steps) button.disabled = button.dataset.step < 0 ? view.page === 1 : view.page >= pages;
  byId("below").hidden = pages < 2;
  byId("place").textContent = `Page ${count(view.page)} of ${count(pages)}`;
  byId("download").disabled = !items.length;
  byId("download").textContent = `Download ${count(items.length)} item${items.length === 1 ? "" : "s"} as CSV`;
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

const viewIn = (query) => ({ ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(query)) });

function showAddress() {
  beingTyped = null;
  show(viewIn(location.search));
}

// A link that narrows an annotator's items down leads to those, and any other to the heading.
function follow(query) {
  const left = { scroll: scrollY, key: Date.now() };
  focusedAt.set(left.key, document.activeElement);
  history.replaceState(left, "");
  go(viewIn(query));
  const target = view.said ? byId("status") : byId("items").querySelector("h2");
  target.scrollIntoView();
  target.focus({ preventScroll: true });
}

const highest = (sort) => go({ ...view, sort, order: "highest", page: 1 });
form.addEventListener("input", ({ target }) => {
  const ofOneSet = target.name === "gold" ? { annotator: "", said: "", others: "", about: "" } : {};
  go({ ...inControls(), ...ofOneSet, page: 1 }, ["search", "text"].includes(target.type) ? target : null);
});
// A large page is slow to load again, so a link to a view is followed in place.
document.addEventListener("click", (event) => {
  const target = event.target.closest("a[href^='?']");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  follow(target.search);
});
form.addEventListener("submit", (event) => event.preventDefault());
for (const button of document.querySelectorAll("button[data-sort]")) {
  button.addEventListener("click", () => highest(button.dataset.sort));
}
for (const button of steps) {
  button.addEventListener("click", () => {
    go({ ...view, page: view.page + Number(button.dataset.step) });
    if (byId("below").contains(button)) byId("status").scrollIntoView(); // a page is read from its top
  });
}
byId("download").addEventListener("click", () => download(select(view)));
// Back leads to the link that was followed, so that a reader can go on down a list.
addEventListener("popstate", ({ state }) => {
  showAddress();
  if (!state) return;
  history.replaceState(null, "");
  requestAnimationFrame(() => {
    scrollTo(0, state.scroll);
    focusedAt.get(state.key)?.focus({ preventScroll: true });
  });
});
